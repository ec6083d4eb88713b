package pretrained

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// checkPacking returns the share of the tokens that is padding.
func checkPacking(t *testing.T, p packer, lengths []int, shapes map[[2]int]bool) float64 {
	t.Helper()
	placed, used, total := make([]bool, len(lengths)), 0, 0
	for _, b := range p.pack(lengths) {
		shapes[[2]int{b.rows, b.length}], total = true, total+b.rows*b.length
		end := 0
		for i, place := range b.slots {
			row, length := place.start/b.length, max(lengths[place.text], 1)
			first := place.start%b.length == 0
			if placed[place.text] || place.start < end || place.start+length > (row+1)*b.length || row >= b.rows || b.length > p.longestRow ||
				first != (place.segment == 1) || !p.shares && row != i {
				t.Fatalf("bad slot %d of %+v for the lengths %v", i, b, lengths)
			}
			placed[place.text], end, used = true, place.start+length, used+length
		}
	}
	if slices.Contains(placed, false) {
		t.Fatalf("a text has no place, of %v", lengths)
	}
	return 1 - float64(used)/float64(max(total, 1))
}

func TestPackingPlacesEachTextOnceInFewShapes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, longestRow := range []int{1, 7, 130, 256} {
		for _, shares := range []bool{true, false} {
			shapes := map[[2]int]bool{}
			for range 300 {
				lengths, longest := make([]int, random.IntN(1<<random.IntN(8))), random.IntN(longestRow)+1
				for i := range lengths {
					lengths[i] = random.IntN(longest + 1)
				}
				checkPacking(t, packer{cpuBatchTokens, longestRow, shares}, lengths, shapes)
			}
			if len(shapes) > 32 {
				t.Errorf("rows of up to %d tokens take %d shapes, and LiteRT keeps 32", longestRow, len(shapes))
			}
		}
	}
}

func TestPackingSpendsLittleOnPadding(t *testing.T) {
	random, p := rand.New(rand.NewPCG(3, 4)), packer{cpuBatchTokens, 512, true}
	sentences := make([]int, 3000)
	for i := range sentences {
		sentences[i] = min(4+int(11*random.ExpFloat64()), 512)
	}
	if shapes := (map[[2]int]bool{}); checkPacking(t, p, sentences, shapes) > 0.02 || len(shapes) > 8 {
		t.Errorf("sentences take the shapes %v, and %.3f is padding", shapes, checkPacking(t, p, sentences, shapes))
	}
	for length := 1; length <= 512; length += 13 {
		if padding := checkPacking(t, p, slices.Repeat([]int{length}, 400), map[[2]int]bool{}); padding > 0.2 {
			t.Errorf("of texts of %d tokens, %.2f is padding", length, padding)
		}
	}
}
