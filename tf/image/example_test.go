package image_test

import (
	"fmt"
	goimage "image"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/image"
)

func Example() {
	photo := goimage.NewRGBA(goimage.Rect(0, 0, 640, 480))
	x := image.ConvertDType(image.FromImage(photo, 3), tf.Float32)
	x = image.Resize(image.CentralCrop(x, 0.9), 224, 224, image.ResizeOptions{Antialias: true})
	thumbnail, err := image.ToImage(image.AdjustContrast(x, 1.2))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(thumbnail.Bounds())
	// Output: (0,0)-(224,224)
}

func ExampleNonMaxSuppression() {
	boxes := tf.FromSlice([]float32{
		0, 0, 10, 10,
		1, 1, 10, 10,
		20, 20, 30, 30,
	}, 3, 4)
	scores := tf.FromSlice([]float32{0.8, 0.9, 0.7})
	picked, _ := image.NonMaxSuppression(boxes, scores, 10, image.SuppressionOptions{})
	fmt.Println(tf.Values[int32](picked))
	// Output: [1 2] <nil>
}
