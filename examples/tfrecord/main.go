// Command tfrecord is an image pipeline. It draws pictures of bars, stores them
// as PNGs in a compressed TFRecord file, and streams them back decoded,
// augmented, shuffled and batched, ready for a model's Fit.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	goimage "image"
	"image/color"
	"image/png"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/image"
)

const (
	storedSize = 32
	inputSize  = 16
	batchSize  = 32
)

func main() {
	count := flag.Int("images", 2000, "how many images to draw")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *count); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, count int) error {
	dir, err := os.MkdirTemp("", "tfrecord")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "bars.tfrecord.gz")
	if err := write(path, count); err != nil {
		return err
	}

	random, err := tf.NewRandom(1)
	if err != nil {
		return err
	}
	prepare := func(s *tf.Scope, example []*tf.Tensor) ([]*tf.Tensor, error) {
		pixels := image.Decode(example[0], image.DecodeOptions{Channels: 1})
		pixels = image.Resize(pixels, inputSize, inputSize, image.ResizeOptions{}).Div(255)
		flip := random.Uniform(s, []int{1}, tf.Float32).Less(0.5)
		return []*tf.Tensor{tf.Where(flip, image.FlipLeftRight(pixels), pixels), example[1]}, nil
	}
	fields := []data.Field{{Name: "png", DType: tf.String}, {Name: "upright", DType: tf.Int64}}
	batches := data.FromExamples(fields, path).Shuffle(500, 1).ParallelMap(2, prepare).Batch(batchSize).Prefetch(2)

	for epoch := range 2 {
		if err := summarize(ctx, out, epoch, batches); err != nil {
			return err
		}
	}
	return nil
}

func write(path string, count int) error {
	random := rand.New(rand.NewPCG(1, 1))
	return data.WriteTFRecords(path, func(yield func([]byte, error) bool) {
		for i := range count {
			if !yield(drawBar(i%2, random.IntN(storedSize-4))) {
				return
			}
		}
	}, data.TFRecordOptions{Gzip: true})
}

// drawBar returns a serialized example with a white bar, four pixels wide, on black.
func drawBar(upright, offset int) ([]byte, error) {
	picture := goimage.NewGray(goimage.Rect(0, 0, storedSize, storedSize))
	for i := range 4 * storedSize {
		x, y := i/4, offset+i%4
		if upright == 1 {
			x, y = y, x
		}
		picture.SetGray(x, y, color.Gray{Y: 255})
	}
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, picture); err != nil {
		return nil, err
	}
	return data.Example{
		"png":     {Strings: []string{encoded.String()}},
		"upright": {Ints: []int64{int64(upright)}},
	}.MarshalBinary()
}

func summarize(ctx context.Context, out io.Writer, epoch int, batches *data.Dataset) error {
	var count int
	var upright int64
	var brightness float32
	for batch, err := range batches.Epoch(epoch).All(ctx) {
		if err != nil {
			return err
		}
		images, labels := batch[0], batch[1]
		light, err := tf.Value[float32](images.Mean(1, 2, 3).Sum())
		if err != nil {
			return err
		}
		ones, err := tf.Value[int64](labels.Sum())
		if err != nil {
			return err
		}
		count, upright, brightness = count+images.Shape()[0], upright+ones, brightness+light
	}
	_, err := fmt.Fprintf(out, "epoch %d: %d images, %d upright, mean brightness %.3f\n", epoch, count, upright, brightness/float32(count))
	return err
}
