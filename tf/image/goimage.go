package image

import (
	"image"
	"image/color"
	"image/draw"

	"github.com/tfgopher/tfgopher/tf"
)

// maxPixels keeps FromImage from taking the memory for an endless image, such
// as an image.Uniform.
const maxPixels = 1 << 29

// FromImage returns a Go image's pixels as Uint8, with 1 channel for grey, 3 for
// RGB or 4 for RGBA. Colours are not multiplied by alpha, as in a PNG file.
func FromImage(img image.Image, channels int) *tf.Tensor {
	if img == nil || channels != 1 && channels != 3 && channels != 4 {
		return tf.Failed(tf.Errorf(tf.InvalidArgument, "FromImage needs an image and 1, 3 or 4 channels, got %T and %d", img, channels))
	}
	bounds := img.Bounds()
	width, height := bounds.Dx(), bounds.Dy()
	if width < 0 || height < 0 || width > maxPixels/max(height, 1) {
		return tf.Failed(tf.Errorf(tf.InvalidArgument, "FromImage takes at most %d pixels, got the bounds %v", maxPixels, bounds))
	}
	data := make([]uint8, 0, height*width*channels)
	pix, stride := straightPixels(img)
	for y := range height {
		for x := range width {
			pixel := pix[y*stride+4*x:][:4]
			if channels == 1 {
				data = append(data, color.GrayModel.Convert(color.RGBA{pixel[0], pixel[1], pixel[2], 255}).(color.Gray).Y)
			} else {
				data = append(data, pixel[:channels]...)
			}
		}
	}
	return tf.FromSlice(data, height, width, channels)
}

// straightPixels returns rows of RGBA bytes that are not multiplied by alpha.
func straightPixels(img image.Image) (pix []uint8, stride int) {
	if straight, ok := img.(*image.NRGBA); ok {
		return straight.Pix, straight.Stride
	}
	bounds := img.Bounds()
	// Drawing is fast only into RGBA, which is the same when nothing shows through.
	if o, ok := img.(interface{ Opaque() bool }); ok && o.Opaque() {
		canvas := image.NewRGBA(bounds)
		draw.Draw(canvas, bounds, img, bounds.Min, draw.Src)
		return canvas.Pix, canvas.Stride
	}
	canvas := image.NewNRGBA(bounds)
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			canvas.Set(x, y, img.At(x, y))
		}
	}
	return canvas.Pix, canvas.Stride
}

// ToImage converts one image to Uint8 and returns it as an *image.Gray if it has
// 1 channel, or as an *image.NRGBA if it has 3 or 4.
func ToImage(x *tf.Tensor) (image.Image, error) {
	x = ConvertDType(storable("ToImage", x), tf.Uint8)
	shape := x.Shape()
	channels := shape.Dim(channelAxis)
	if channels == 3 {
		x = x.Pad([][2]int{{}, {}, {0, 1}}, tf.PadOptions{Value: 255})
	}
	pix, err := tf.Values[uint8](x)
	if err != nil {
		return nil, err
	}
	bounds := image.Rect(0, 0, shape.Dim(widthAxis), shape.Dim(heightAxis))
	switch channels {
	case 1:
		return &image.Gray{Pix: pix, Stride: bounds.Dx(), Rect: bounds}, nil
	case 3, 4:
		return &image.NRGBA{Pix: pix, Stride: 4 * bounds.Dx(), Rect: bounds}, nil
	}
	return nil, tf.Errorf(tf.InvalidArgument, "ToImage needs 1, 3 or 4 channels, got shape %v", shape)
}
