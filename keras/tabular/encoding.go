package tabular

import (
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	// maxOneHot is the most codes of a category that get an input each. Others, and words, get embeddings.
	maxOneHot = 66
	// largest bounds numbers, so that their differences fit a float32.
	largest = 1e37
)

// An encoding turns packed rows into what a network's first layer takes.
//
// A number becomes ramps, each of which climbs across one stretch of its values. Like the splits of a tree, they let
// a network treat stretches differently, and make skew and outliers harmless. A long ramp across all of them keeps
// the plain trend easy to learn.
type encoding struct {
	fill     []float32 // for each place of a packed row, what stands in for a missing number
	ramps    []ramp
	gaps     []int32 // the places where numbers were missing
	oneHots  []oneHot
	embedded []slot
}

// A ramp is (x-from)/(to-from), clipped to between 0 and 1, times height, less offset.
type ramp struct {
	place                    int32
	from, to, height, offset float32
}

type oneHot struct {
	place int32
	code  float32
}

// newEncoding fits an encoding to a sample of the packed rows of a table that has so many.
func newEncoding(slots []slot, packed []float32, rows int) encoding {
	last := slots[len(slots)-1]
	width := last.start + last.width
	e := encoding{fill: make([]float32, width)}
	bins := int(min(max(math.Sqrt(float64(rows))*0.5, 4), 48, max(2000/float64(len(slots)), 2)))
	for _, s := range slots {
		var values []float32
		for i := s.start; i < len(packed); i += width {
			if x := packed[i]; !math.IsNaN(float64(x)) {
				values = append(values, min(max(x, -largest), largest))
			}
		}
		slices.Sort(values)
		switch {
		case s.codes > maxOneHot || s.width > 1:
			e.embedded = append(e.embedded, s)
		case s.codes > 0:
			for _, code := range slices.Compact(values) {
				e.oneHots = append(e.oneHots, oneHot{int32(s.start), code})
			}
		case len(values) > 0:
			e.addNumber(int32(s.start), values, bins)
			if len(values) < len(packed)/width {
				e.gaps = append(e.gaps, int32(s.start))
			}
		}
	}
	return e
}

func (e *encoding) isEmpty() bool {
	return len(e.ramps)+len(e.gaps)+len(e.oneHots)+len(e.embedded) == 0
}

// addNumber adds the ramps of a number that takes these sorted values.
func (e *encoding) addNumber(place int32, sorted []float32, bins int) {
	e.fill[place] = sorted[len(sorted)/2]
	edges := binEdges(sorted, bins)
	if len(edges) == 2 {
		e.addRamp(ramp{place: place, from: edges[0], to: edges[1], height: 1.5}, sorted)
	}
	if len(edges) <= 2 {
		return
	}
	height := float32(3 / math.Sqrt(float64(len(edges)-1)))
	for i, to := range edges[1:] {
		e.addRamp(ramp{place: place, from: edges[i], to: to, height: height}, sorted)
	}
	// The long ramp is the number itself, scaled by its bulk and cut off far from that.
	low, high := sorted[len(sorted)/20], sorted[len(sorted)-1-len(sorted)/20]
	if low == high {
		low, high = edges[0], edges[len(edges)-1]
	}
	reach := (high - low) / 2
	e.addRamp(ramp{place: place, from: low - reach, to: high + reach, height: 6}, sorted)
}

// addRamp centres a ramp on the values.
func (e *encoding) addRamp(r ramp, values []float32) {
	if r.to-r.from < 1/largest {
		return
	}
	sum := 0.0
	for _, x := range values {
		sum += float64(min(max((x-r.from)/(r.to-r.from), 0), 1))
	}
	r.offset = r.height * float32(sum/float64(len(values)))
	e.ramps = append(e.ramps, r)
}

// binEdges returns up to bins+1 distinct values, from the least to the greatest, with about equal shares between them.
// A value counts by the root of how often it occurs, so that a column that is mostly zero still has bins for the rest.
func binEdges(sorted []float32, bins int) []float32 {
	var distinct []float32
	var reached []float64
	total := 0.0
	for start, end := 0, 0; start < len(sorted); start = end {
		for end < len(sorted) && sorted[end] == sorted[start] {
			end++
		}
		total += math.Sqrt(float64(end - start))
		distinct, reached = append(distinct, sorted[start]), append(reached, total)
	}
	if len(distinct) <= bins+1 {
		return distinct
	}
	edges := []float32{distinct[0]}
	for bin := 1; bin < bins; bin++ {
		i, _ := slices.BinarySearch(reached, total*float64(bin)/float64(bins))
		edges = append(edges, distinct[i])
	}
	return slices.Compact(append(edges, distinct[len(distinct)-1]))
}

func listOf[From any, To tf.Element](items []From, pick func(From) To) *tf.Tensor {
	values := make([]To, len(items))
	for i, item := range items {
		values[i] = pick(item)
	}
	return tf.FromSlice(values)
}

// dense returns the ramps, gaps and one-hot codes of symbolic packed rows, or nil if there are none.
func (e *encoding) dense(packed *tf.Tensor) *tf.Tensor {
	var parts []*tf.Tensor
	if len(e.ramps) > 0 {
		x := tf.Where(packed.IsNaN(), tf.FromSlice(e.fill), packed).Gather(listOf(e.ramps, func(r ramp) int32 { return r.place }), 1)
		x = x.Sub(listOf(e.ramps, func(r ramp) float32 { return r.from })).Mul(listOf(e.ramps, func(r ramp) float32 { return 1 / (r.to - r.from) }))
		x = x.Maximum(0).Minimum(1).Mul(listOf(e.ramps, func(r ramp) float32 { return r.height }))
		parts = append(parts, x.Sub(listOf(e.ramps, func(r ramp) float32 { return r.offset })))
	}
	if len(e.gaps) > 0 {
		parts = append(parts, packed.Gather(tf.FromSlice(e.gaps), 1).IsNaN().Cast(tf.Float32))
	}
	if len(e.oneHots) > 0 {
		codes := packed.Gather(listOf(e.oneHots, func(o oneHot) int32 { return o.place }), 1)
		parts = append(parts, codes.Equal(listOf(e.oneHots, func(o oneHot) float32 { return o.code })).Cast(tf.Float32))
	}
	return concat(1, parts)
}

// concat returns nil for no parts.
func concat(axis int, parts []*tf.Tensor) *tf.Tensor {
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	}
	return tf.Concat(axis, parts...)
}

// embeddings returns [rows, members, width]: for each member of an ensemble, its own vectors
// for the texts and the categories of many values. It is nil if there are none.
func (e *encoding) embeddings(packed *tf.Tensor, members int) *tf.Tensor {
	var parts []*tf.Tensor
	for _, s := range e.embedded {
		width := 8
		if s.width > 1 {
			width = 48
		}
		codes := packed.Slice(tf.All, tf.Span(s.start, s.start+s.width))
		x := layers.Apply(&layers.Embedding{InputDim: s.codes, OutputDim: members * width}, codes.Cast(tf.Int32))
		if s.width > 1 {
			isWord := codes.Minimum(1).ExpandDims(2)
			x = layers.Apply(&layers.Dropout{Rate: 0.3}, x.Mul(isWord).Sum(1).Mul(isWord.Sum(1).Maximum(1).Rsqrt()))
		}
		parts = append(parts, layers.Apply(&layers.Reshape{TargetShape: []int{members, width}}, x.Mul(3)))
	}
	return concat(2, parts)
}

// vectors returns all of the encoding as one vector for each row.
func (e *encoding) vectors(packed *tf.Tensor) *tf.Tensor {
	parts := []*tf.Tensor{e.dense(packed)}
	if embedded := e.embeddings(packed, 1); embedded != nil {
		parts = append(parts, layers.Apply(&layers.Flatten{}, embedded))
	}
	return concat(1, slices.DeleteFunc(parts, func(part *tf.Tensor) bool { return part == nil }))
}
