package pretrained

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
)

type imageAnswers struct {
	recorded
	Images, Labels []string
	// Pixels are some of those that Python made of the images, at even steps.
	Pixels, Outputs []float32
	// Float64 says how the gradients were computed. They are of the last two images.
	Float64 bool
}

func readImages(t testing.TB, names ...string) [][]byte {
	return xslices.Map(names, func(name string) []byte { return fixture.ReadFile(t, filepath.Join("testdata/images", name)) })
}

// imageOutputs returns all logits, or all embeddings.
func imageOutputs(t *testing.T, m *Model, images [][]byte) []float32 {
	t.Helper()
	if m.Task() == Embedding {
		return slices.Concat(must(m.EmbedImages(t.Context(), images))(t)...)
	}
	return logitsOf(must(m.ClassifyImages(t.Context(), images))(t))
}

func TestImageFamiliesAgreeWithPyTorch(t *testing.T) {
	eachRecording(t, "images", func(t *testing.T, source string, want imageAnswers) {
		m, images := load(t, source, LoadOptions{Engine: saving.TensorFlow}), readImages(t, want.Images...)
		if !slices.Equal(m.Labels(), want.Labels) {
			t.Errorf("got the labels %.100q, want %.100q", m.Labels(), want.Labels)
		}
		pixels := must(m.Pixels(t.Context(), images))(t)
		some := pixels.Reshape(-1).Slice(tf.All.Step(pixels.Shape().Size()/200 | 1))
		agree(t, "pixels", must(tf.Values[float32](some))(t), want.Pixels)
		agree(t, "outputs", imageOutputs(t, m, images), want.Outputs)
		if want.Float64 {
			m.Keras().Policy = layers.Float64
		}
		checkGradients(t, m, []*tf.Tensor{pixels.Slice(tf.From(-2))}, nil, want.recorded)
	})
}

func TestImageFamiliesAgreeOnLiteRTAlone(t *testing.T) {
	eachRecording(t, "images", func(t *testing.T, source string, want imageAnswers) {
		m := load(t, source, LoadOptions{Engine: saving.LiteRT})
		agree(t, "outputs", imageOutputs(t, m, readImages(t, want.Images...)), want.Outputs)
		if placement := must(m.Signature().Prepare(t.Context(), nil))(t); placement.LiteRT == 0 || placement.TensorFlow > 0 {
			t.Errorf("it is not lowered whole: %v", placement)
		}
	})
}
