package pretrained

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"image/png"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/imaging"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	pixelsInput = "pixel_values"
	// poolName is that of the layer which gives an image's features to the head.
	poolName = "pool"
)

var imageHeads = map[Task]string{Classification: "ForImageClassification"}

// imageSettings say how an encoded image becomes the network's input.
type imageSettings struct {
	imaging.Recipe
	// Missing names the file that would have said so. The recipe then has only the sizes of the input.
	Missing string `json:"missing,omitempty"`
}

// imageDesign records the settings, and returns a design that has only its input.
func (b *builder) imageDesign(s *imageSettings) design {
	b.manifest.Image = s
	return design{inputs: []tf.Spec{{Name: pixelsInput, DType: tf.Float32, Shape: tf.Shape{s.Height, s.Width, s.Channels}}}}
}

// classifier returns the head of an image model, which is nil for embeddings.
func (b *builder) classifier(module string, rate float64) func(*tf.Tensor) *tf.Tensor {
	if b.manifest.Task != Classification {
		return nil
	}
	return func(x *tf.Tensor) *tf.Tensor { return b.logits(module, len(b.manifest.Labels), dropout(x, rate)) }
}

// ClassifyImages returns the class of each image, which is the content of a JPEG, PNG, WebP, GIF or BMP file
// of any size. It is turned upright, made RGB without its alpha, and resized and normalized as the model was published.
func (m *Model) ClassifyImages(ctx context.Context, images [][]byte) ([]Prediction, error) {
	return m.classify(ctx, inputs{images: append([][]byte{}, images...)})
}

// EmbedImages is like ClassifyImages, and returns a vector for each image: the mean of a ResNet's last
// features, or the state of a transformer's class token. The vectors are not normalized.
//
// To get them from a classifier, load it with the task [Embedding].
func (m *Model) EmbedImages(ctx context.Context, images [][]byte) ([][]float32, error) {
	return m.run(ctx, Embedding, inputs{images: append([][]byte{}, images...)})
}

// Pixels returns the input of [Model.Keras] for some images, with the shape [images, height, width, channels].
func (m *Model) Pixels(ctx context.Context, images [][]byte) (*tf.Tensor, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	if m.manifest.Image == nil {
		return nil, invalid("the model takes text, not images")
	}
	prepared, err := m.modality.prepare(ctx, inputs{images: append([][]byte{}, images...)})
	if err != nil {
		return nil, err
	}
	pixels, err := prepared.batch(ctx, xslices.Range(0, len(images)))
	if err != nil {
		return nil, err
	}
	return pixels[0], nil
}

type imageModality struct {
	*imageSettings
	model *Model
}

func newImageModality(m *Model) (*imageModality, error) {
	if err := m.manifest.Image.Check(); err != nil {
		return nil, tf.Errorf(tf.DataLoss, "%s: %v", manifestAttachment, err)
	}
	return &imageModality{m.manifest.Image, m}, nil
}

func (*imageModality) specs() (required, optional []tf.Spec) { return stringSpecs(imageInput), nil }

func (i *imageModality) example() inputs {
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, image.NewGray(image.Rect(0, 0, i.Width, i.Height))) // The sizes were checked.
	return inputs{images: [][]byte{encoded.Bytes()}}
}

// prepare decodes nothing: a batch's pixels are made when it is needed, so that they need not all fit in memory.
func (i *imageModality) prepare(_ context.Context, in inputs) (samples, error) {
	switch {
	case in.images == nil && in.imageFiles == nil:
		return nil, invalid("the model takes images, not text")
	case i.Missing != "":
		return nil, tf.Errorf(tf.FailedPrecondition, "the model has no %s, which says how to resize and normalize an image; add it to the folder", i.Missing)
	}
	return &imageSamples{i, in.images, in.imageFiles}, nil
}

type imageSamples struct {
	*imageModality
	encoded [][]byte
	files   []string // in place of encoded
}

func (s *imageSamples) count() int { return len(s.encoded) + len(s.files) }

func (s *imageSamples) sizes() []int { return slices.Repeat([]int{1}, s.count()) }

func (s *imageSamples) decode(ctx context.Context, index int, pixels []float32) (err error) {
	var encoded []byte
	name := fmt.Sprint("image ", index)
	if s.files == nil {
		encoded = s.encoded[index]
	} else if encoded, err = os.ReadFile(s.files[index]); err != nil {
		return err
	} else {
		name = s.files[index]
	}
	if err := s.Apply(ctx, encoded, pixels); err != nil {
		return cmp.Or(ctx.Err(), invalid("%s: %v", name, err))
	}
	return nil
}

func (s *imageSamples) batch(ctx context.Context, chosen []int) ([]*tf.Tensor, error) {
	values := make([]float32, len(chosen)*s.Size())
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.Threads())
	for row, index := range chosen {
		group.Go(func() error { return s.decode(ctx, index, values[row*s.Size():][:s.Size()]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	pixels := tf.FromSlice(values, len(chosen), s.Height, s.Width, s.Channels)
	return []*tf.Tensor{pixels}, pixels.Err()
}

// The pixels in a full batch. On a CPU one image of the usual size is work enough, and then one shape is compiled for all calls.
const (
	cpuBatchPixels = 224 * 224
	gpuBatchPixels = 64 * cpuBatchPixels
	largestBatch   = 256
)

func (s *imageSamples) batches() [][]int {
	pixels := cpuBatchPixels
	if runtime.HasGPU() && (s.model.saved != nil || strings.Contains(s.model.backbone.Variables()[0].Device(), "GPU")) {
		pixels = gpuBatchPixels
	}
	return slices.Collect(slices.Chunk(xslices.Range(0, s.count()), min(max(pixels/(s.Height*s.Width), 1), largestBatch)))
}

func (s *imageSamples) compile(ctx context.Context) (placement saving.Placement, err error) {
	var network runner = s.model.saved
	if s.model.saved == nil {
		network = s.model.whole.Signature()
	}
	for _, rows := range slices.Compact(xslices.Map(s.batches(), func(chosen []int) int { return len(chosen) })) {
		blank := tf.Zeros(tf.Float32, rows, s.Height, s.Width, s.Channels)
		placement, err = network.Prepare(ctx, feedPixels(network, blank))
		if blank.Close(); err != nil {
			break
		}
	}
	return placement, err
}

// feedPixels gives pixels the name of a network's one input.
func feedPixels(network runner, pixels *tf.Tensor) tf.Named {
	inputs := tf.Named{}
	for _, spec := range network.Inputs() {
		inputs[spec.Name] = pixels
	}
	return inputs
}

func (s *imageSamples) run(ctx context.Context, noHead bool) (_ [][]float32, err error) {
	network := s.model.whole
	if noHead {
		if network, err = keras.Functional(network.Inputs(), network.LayerOutput(poolName)); err != nil {
			return nil, err
		}
		defer network.Close()
	}
	batches, results := s.batches(), make([][]float32, s.count())
	// With a batch for each core, decoding overlaps the network's work.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(min(runtime.Threads(), len(batches)/2), 1))
	for _, chosen := range batches {
		group.Go(func() error { return s.runBatch(ctx, network, chosen, results[chosen[0]:][:len(chosen)]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return results, nil
}

// runBatch takes a nil network for a SavedModel.
func (s *imageSamples) runBatch(ctx context.Context, network *keras.Model, chosen []int, results [][]float32) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	pixels, err := s.batch(ctx, chosen)
	if err != nil {
		return err
	}
	defer pixels[0].Close()
	name, outputs := s.model.Task().output(), tf.Named{}
	if network == nil {
		outputs, err = s.model.saved.Predict(ctx, feedPixels(s.model.saved, pixels[0]))
	} else {
		outputs[name], err = predictBatch(ctx, network, pixels...)
	}
	if err != nil {
		return err
	}
	defer host.Close(outputs)
	values, err := tf.Values[float32](outputs[name])
	if shape := outputs[name].Shape(); err == nil && (len(shape) != 2 || shape[0] != len(chosen) || shape[1] == 0) {
		err = tf.Errorf(tf.DataLoss, "the network gave shape %v for %d images", shape, len(chosen))
	}
	if err == nil {
		copy(results, slices.Collect(slices.Chunk(values, len(values)/len(chosen))))
	}
	return err
}
