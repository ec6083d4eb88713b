package imaging

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/sync/semaphore"
)

// A Fit says how an image's size follows from the size that a recipe resizes to.
type Fit string

// The fits.
const (
	AsItIs    Fit = "none"     // not resized
	Stretch   Fit = "stretch"  // to exactly that size
	ShortSide Fit = "shortest" // its shorter side to that height, and the other rounded down
	Cover     Fit = "cover"    // as small as covers it
	Contain   Fit = "contain"  // as large as fits in it
)

// A Recipe is a model's preprocessing: resize, crop the center, rescale and normalize. It is stored with models as JSON.
type Recipe struct {
	// Height, Width and Channels are those of the result. There is one channel or three.
	Height   int `json:"height"`
	Width    int `json:"width"`
	Channels int `json:"channels"`

	Fit          Fit    `json:"fit"`
	ResizeHeight int    `json:"resize_height"`
	ResizeWidth  int    `json:"resize_width"`
	Filter       Filter `json:"filter"`

	// NoCrop refuses an image that does not come to the result's size. Otherwise a smaller one is padded.
	NoCrop bool `json:"no_crop,omitempty"`
	// EvenCrop places the crop as torchvision does, which rounds half a pixel to even. Transformers rounds it down.
	EvenCrop bool `json:"even_crop,omitempty"`
	// PadWithMean pads with that color in place of black.
	PadWithMean bool `json:"pad_with_mean,omitempty"`

	// A value from 0 to 255 becomes (value*Rescale - Mean) / Deviation.
	Rescale   float64   `json:"rescale"`
	Mean      []float64 `json:"mean"`
	Deviation []float64 `json:"deviation"`
}

// MaxInputSide bounds the sizes in a recipe.
const MaxInputSide = 4096

// Check refuses a recipe that Apply cannot follow.
func (r *Recipe) Check() error {
	sizes := []int{r.Height, r.Width}
	if r.Fit != AsItIs {
		sizes = append(sizes, r.ResizeHeight, r.ResizeWidth)
	}
	switch {
	case slices.Min(sizes) < 1 || slices.Max(sizes) > MaxInputSide:
		return fmt.Errorf("an image's sides must be from 1 to %d, got %v", MaxInputSide, sizes)
	case r.Channels != 1 && r.Channels != 3:
		return fmt.Errorf("an image has 1 channel or 3, got %d", r.Channels)
	case !slices.Contains([]Fit{AsItIs, Stretch, ShortSide, Cover, Contain}, r.Fit):
		return fmt.Errorf("unknown way to resize %.50q", r.Fit)
	case r.Filter < Nearest || r.Filter > Hamming:
		return fmt.Errorf("unknown filter %d", r.Filter)
	case len(r.Mean) != r.Channels || len(r.Deviation) != r.Channels:
		return fmt.Errorf("%d channels need as many means and deviations, got %d and %d", r.Channels, len(r.Mean), len(r.Deviation))
	case slices.Contains(r.Deviation, 0):
		return errors.New("a deviation is 0")
	}
	return nil
}

// Size returns the number of values in a result.
func (r *Recipe) Size() int { return r.Height * r.Width * r.Channels }

// decoded counts the pixels of the images that are in memory at full size. A small
// file can hold many, so the process as a whole keeps to those of one largest image.
var decoded = semaphore.NewWeighted(maxPixels)

// Apply decodes an image and fills result, which has Size values, with the channels last.
// Its errors speak of the image as "it".
func (r *Recipe) Apply(ctx context.Context, encoded []byte, result []float32) error {
	f, err := open(encoded)
	if err != nil {
		return err
	}
	pixels := int64(f.size.Height * f.size.Width)
	if err := decoded.Acquire(ctx, pixels); err != nil {
		return err
	}
	defer decoded.Release(pixels)
	whole, err := f.pixels(ctx, r.Channels)
	if err != nil {
		return err
	}
	height, width := r.resized(whole.height, whole.width)
	if r.NoCrop && (height != r.Height || width != r.Width) {
		return fmt.Errorf("it is %d by %d pixels, and the model takes only %d by %d", width, height, r.Width, r.Height)
	}
	rows, top := r.crop(height, r.Height)
	columns, left := r.crop(width, r.Width)
	r.normalize(whole.resize(r.Filter, rows, columns), top, left, result)
	return nil
}

func (r *Recipe) resized(height, width int) (int, int) {
	down, across := float64(height)/float64(r.ResizeHeight), float64(width)/float64(r.ResizeWidth)
	shrunk := func(factor float64) (int, int) {
		return max(int(math.RoundToEven(float64(height)/factor)), 1), max(int(math.RoundToEven(float64(width)/factor)), 1)
	}
	switch r.Fit {
	case Stretch:
		return r.ResizeHeight, r.ResizeWidth
	case ShortSide:
		short := min(height, width)
		return r.ResizeHeight * height / short, r.ResizeHeight * width / short
	case Cover:
		return shrunk(min(down, across))
	case Contain:
		return shrunk(max(down, across))
	}
	return height, width
}

// crop returns the part of an axis that is kept, and the padding before it.
func (r *Recipe) crop(size, wanted int) (kept span, padding int) {
	switch excess := size - wanted; {
	case excess < 0 && r.EvenCrop:
		return span{size, 0, size}, -excess / 2
	case excess < 0:
		return span{size, 0, size}, (1 - excess) / 2
	case r.EvenCrop:
		start := int(math.RoundToEven(float64(excess) / 2))
		return span{size, start, start + wanted}, 0
	default:
		return span{size, excess / 2, excess/2 + wanted}, 0
	}
}

func (r *Recipe) normalize(part raster, top, left int, result []float32) {
	for c := range r.Channels {
		var table [256]float32
		for value := range table {
			table[value] = (float32(float64(value)*r.Rescale) - float32(r.Mean[c])) / float32(r.Deviation[c])
		}
		if len(part.values) < len(result) {
			padding := table[0]
			if r.PadWithMean {
				padding = table[uint8(math.RoundToEven(255*r.Mean[c]))]
			}
			for i := c; i < len(result); i += r.Channels {
				result[i] = padding
			}
		}
		rowSize := part.width * r.Channels
		for y := range part.height {
			from, to := part.values[y*rowSize:][:rowSize], result[((top+y)*r.Width+left)*r.Channels:][:rowSize]
			for i := c; i < rowSize; i += r.Channels {
				to[i] = table[from[i]]
			}
		}
	}
}
