package imaging

import (
	"math"
	"slices"
)

// A Filter says how a resized pixel is made of those near it. The values are PIL's, which configs hold.
type Filter int

// The filters.
const (
	Nearest Filter = iota
	Lanczos
	Bilinear
	Bicubic
	Box
	Hamming
)

type kernel struct {
	reach float64
	at    func(x float64) float64
}

var kernels = map[Filter]kernel{
	Lanczos: {3, func(x float64) float64 {
		if x < -3 || x >= 3 {
			return 0
		}
		return sinc(x) * sinc(x/3)
	}},
	Bilinear: {1, func(x float64) float64 { return max(1-math.Abs(x), 0) }},
	Bicubic:  {2, func(x float64) float64 { return Cubic(x, -0.5) }},
	Box: {0.5, func(x float64) float64 {
		if x <= -0.5 || x > 0.5 {
			return 0
		}
		return 1
	}},
	Hamming: {1, func(x float64) float64 {
		if math.Abs(x) >= 1 {
			return 0
		}
		return sinc(x) * (0.54 + 0.46*math.Cos(math.Pi*x))
	}},
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// Cubic is Keys's kernel, whose slope at 1 is a.
func Cubic(x, a float64) float64 {
	switch x = math.Abs(x); {
	case x < 1:
		return ((a+2)*x-(a+3))*x*x + 1
	case x < 2:
		return (((x-5)*x+8)*x - 4) * a
	}
	return 0
}

// Weights returns the shares that consecutive pixels, from first on, have in one pixel of a resized axis.
// When shrinking, the kernel is widened to cover them all.
func (f Filter) Weights(from, to, pixel int) (first int, weights []float64) {
	scale := float64(from) / float64(to)
	center := (float64(pixel) + 0.5) * scale
	if f == Nearest || from == to {
		return min(int(center), from-1), []float64{1}
	}
	k, widening, sum := kernels[f], max(scale, 1), 0.0
	first = max(int(center-k.reach*widening+0.5), 0)
	for i := first; i < min(int(center+k.reach*widening+0.5), from); i++ {
		weights = append(weights, k.at((float64(i)-center+0.5)*(1/widening)))
		sum += weights[len(weights)-1]
	}
	for i := range weights {
		if sum != 0 {
			weights[i] /= sum
		}
	}
	return first, weights
}

// PIL sums in integers, with this many bits after the point.
const (
	precision = 22
	half      = 1 << (precision - 1)
)

func toByte(sum int32) uint8 { return uint8(min(max(sum>>precision, 0), 255)) }

// taps make one resized pixel.
type taps struct {
	first   int
	weights []int32
}

// A span is the part of a resized axis that is wanted.
type span struct{ size, start, end int }

func (f Filter) taps(from int, s span) []taps {
	all := make([]taps, s.end-s.start)
	for i := range all {
		first, weights := f.Weights(from, s.size, s.start+i)
		all[i] = taps{first, make([]int32, len(weights))}
		for j, weight := range weights {
			all[i].weights[j] = int32(math.Round(weight * (1 << precision)))
		}
	}
	return all
}

// resize computes only the wanted part of the result, which for a long and thin image is far smaller than the whole.
func (r raster) resize(f Filter, rows, columns span) raster {
	down, across := f.taps(r.height, rows), f.taps(r.width, columns)
	// Each pass rounds to a level, so their order shows. This is Pillow 13's choice; older ones differ by a level for tall images.
	if r.height-rows.size > max(2*(r.width-columns.size), 0) {
		return r.mixRows(down, 0).mixColumns(across)
	}
	last := down[len(down)-1]
	top, bottom, rowSize := down[0].first, last.first+len(last.weights), r.width*r.channels
	return raster{bottom - top, r.width, r.channels, r.values[top*rowSize : bottom*rowSize]}.mixColumns(across).mixRows(down, top)
}

func (r raster) mixColumns(across []taps) raster {
	mixed := newRaster(r.height, len(across), r.channels)
	to := mixed.values
	for row := range slices.Chunk(r.values, r.width*r.channels) {
		for _, t := range across {
			from := row[t.first*r.channels:]
			if r.channels == 1 {
				sum := int32(half)
				for i, weight := range t.weights {
					sum += weight * int32(from[i])
				}
				to[0] = toByte(sum)
			} else {
				red, green, blue := int32(half), int32(half), int32(half)
				for i, weight := range t.weights {
					p := from[3*i : 3*i+3]
					red, green, blue = red+weight*int32(p[0]), green+weight*int32(p[1]), blue+weight*int32(p[2])
				}
				to[0], to[1], to[2] = toByte(red), toByte(green), toByte(blue)
			}
			to = to[r.channels:]
		}
	}
	return mixed
}

// mixRows is for a raster that begins at row top of the one that the taps are for.
func (r raster) mixRows(down []taps, top int) raster {
	mixed, sums := newRaster(len(down), r.width, r.channels), make([]int32, r.width*r.channels)
	for y, t := range down {
		clear(sums)
		for i, weight := range t.weights {
			for x, value := range r.values[(t.first-top+i)*len(sums):][:len(sums)] {
				sums[x] += weight * int32(value)
			}
		}
		for x, sum := range sums {
			mixed.values[y*len(sums)+x] = toByte(sum + half)
		}
	}
	return mixed
}
