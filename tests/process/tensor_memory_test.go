package process

import (
	"io"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func measure(t *testing.T, gauge func() (int, error)) int {
	t.Helper()
	n, err := gauge()
	succeed(t, err)
	return n
}

// Go's collector is off throughout, so only Close and the library's own prompting free anything.
func TestMemoryIsFlatOverLargeTensors(t *testing.T) {
	numbers, text := make([]float32, 1<<18), make([]string, 16)
	for i := range text {
		text[i] = strings.Repeat("x", 1<<16)
	}
	fromNumbers := func() *tf.Tensor { return tf.FromSlice(numbers) }
	fromText := func() *tf.Tensor { return tf.FromSlice(text) }
	for _, c := range []struct {
		name   string
		make   func() *tf.Tensor
		closed bool
		slack  int
	}{
		{"closed numbers", fromNumbers, true, 32 << 20},
		{"closed strings", fromText, true, 32 << 20},
		{"dropped numbers", fromNumbers, false, 200 << 20},
		{"dropped strings", fromText, false, 200 << 20},
	} {
		t.Run(c.name, func(t *testing.T) {
			if !measuredAlone(t) {
				return
			}
			debug.SetGCPercent(-1)
			step := func() {
				made := c.make()
				computed := tf.Concat(0, made, made)
				succeed(t, computed.Err())
				if c.closed {
					made.Close()
					computed.Close()
				}
			}
			step()
			count, before, peak := 300, measure(t, meter.Private), 0
			if reference.Full() {
				count = 10_000
			}
			for range count {
				step()
				peak = max(peak, measure(t, meter.Private))
			}
			if t.Logf("%d tensors: from %d MiB to a peak of %d", count, before>>20, peak>>20); peak > before+c.slack {
				t.Error("memory grew")
			}
		})
	}
}

func TestMemoryIsFlatOverExportsOfAModelInTraining(t *testing.T) {
	if !measuredAlone(t) {
		return
	}
	rounds := 16
	if reference.Full() {
		rounds = 300
	}
	model, dir := fixture.StoredModel(t), filepath.Join(t.TempDir(), "model")
	x := tf.Ones(tf.Float32, 8, 3)
	rows := data.FromTensors(x, tf.Ones(tf.Float32, 8, 2))
	wantFlatMemory(t, "rounds of Fit, Export and Load", rounds, 4<<20, func() error {
		succeed(t, expect.ErrorOf(model.Fit(t.Context(), rows, keras.FitOptions{Progress: io.Discard})))
		succeed(t, model.Export(t.Context(), dir))
		loaded, err := saving.Load(t.Context(), dir)
		succeed(t, err)
		defer loaded.Close()
		return predictAndClose(t, loaded, tf.Named{"x": x})
	})
}
