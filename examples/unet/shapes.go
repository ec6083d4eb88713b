package main

import (
	"math/rand/v2"
	"strings"

	"github.com/tfgopher/tfgopher/tf"
)

// scenes are noisy square images that each show a disc and a bar of one
// brightness, with masks that are 1 on the disc alone.
type scenes struct {
	side          int
	pixels, masks []float32
}

func drawScenes(random *rand.Rand, count, side int) scenes {
	s, size := scenes{side: side}, float64(side)
	between := func(low, high float64) float64 { return size * (low + (high-low)*random.Float64()) }
	for range count {
		centreX, centreY, radius := between(0.2, 0.8), between(0.2, 0.8), between(0.15, 0.25)
		bar, upright := random.IntN(side), random.IntN(2) == 0
		for i := range side * side {
			x, y := i%side, i/side
			dx, dy := float64(x)-centreX, float64(y)-centreY
			var mask, brightness float32
			if dx*dx+dy*dy < radius*radius {
				mask, brightness = 1, 1
			}
			if upright && x == bar || !upright && y == bar {
				brightness = 1
			}
			s.pixels = append(s.pixels, brightness+0.2*float32(random.NormFloat64()))
			s.masks = append(s.masks, mask)
		}
	}
	return s
}

func (s scenes) batch(values []float32) *tf.Tensor {
	return tf.FromSlice(values, -1, s.side, s.side, 1)
}

// sideBySide draws the first image of each set.
func (s scenes) sideBySide(sets ...[]float32) string {
	var picture strings.Builder
	for y := range s.side {
		for _, values := range sets {
			for _, value := range values[y*s.side:][:s.side] {
				if value > 0.5 {
					picture.WriteByte('#')
				} else {
					picture.WriteByte('.')
				}
			}
			picture.WriteString("  ")
		}
		picture.WriteByte('\n')
	}
	return picture.String()
}
