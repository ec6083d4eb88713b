package keras_test

import (
	"context"
	"io"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func TestFitWarnsOnceOfWhatIsNotFinite(t *testing.T) {
	clean, spoiled := tf.FromSlice([]float32{1, 2}, 2, 1), tf.FromSlice([]float32{1, float32(math.NaN())}, 2, 1)
	spoil := func(epoch int, model *keras.Model) []callbacks.Callback {
		return []callbacks.Callback{callbacks.Hooks{EpochEnd: func(_ context.Context, run *callbacks.Run) error {
			if run.Epoch != epoch {
				return nil
			}
			return model.Variables()[1].Assign(nil, []float32{float32(math.Inf(1))})
		}}}
	}
	for _, c := range []struct {
		x, validation *tf.Tensor
		spoiledAfter  int
		want          string
	}{
		{clean, clean, -1, ""},
		{spoiled, clean, -1, "log=loss value=NaN epoch=1 "},
		{clean, spoiled, -1, "log=val_loss value=NaN epoch=1 "},
		{clean, clean, 0, "epoch=2 "},
		{clean, clean, 2, "weight=bias epoch=3 "},
	} {
		var logged strings.Builder
		model := regression(t, keras.Input(1), &layers.Dense{Units: 1})
		check(t, errorOf(model.Fit(t.Context(), data.FromTensors(c.x, clean), keras.FitOptions{
			Epochs: 3, Validation: data.FromTensors(c.validation, clean), Callbacks: spoil(c.spoiledAfter, model),
			Progress: io.Discard, Logger: slog.New(slog.NewTextHandler(&logged, nil)),
		})))
		got := logged.String()
		if strings.Count(got, "level=WARN") != min(len(c.want), 1) || !strings.Contains(got, c.want) || c.want != "" && !strings.Contains(got, "learning rate") {
			t.Errorf("got the log %q, want one warning with %q", got, c.want)
		}
	}
}
