package layers

import "github.com/tfgopher/tfgopher/tf/image"

// Interpolation is a way to compute pixels that lie between those of an image.
type Interpolation string

// Keras 3 reads the first five, and only Keras 2 the others.
const (
	Nearest       Interpolation = "nearest"
	Bilinear      Interpolation = "bilinear"
	Bicubic       Interpolation = "bicubic"
	Lanczos3      Interpolation = "lanczos3"
	Lanczos5      Interpolation = "lanczos5"
	Area          Interpolation = "area"
	Gaussian      Interpolation = "gaussian"
	MitchellCubic Interpolation = "mitchellcubic"
)

var resizeMethods = map[Interpolation]image.Method{
	Nearest: image.Nearest, Bilinear: image.Bilinear, Bicubic: image.Bicubic, Lanczos3: image.Lanczos3,
	Lanczos5: image.Lanczos5, Area: image.Area, Gaussian: image.Gaussian, MitchellCubic: image.MitchellCubic,
}

func (i Interpolation) method() image.Method { return resizeMethods[i] }
