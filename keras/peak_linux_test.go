package keras_test

import (
	"errors"
	"os"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/layers"
)

func TestInitializingTakesLittleMoreThanTheWeights(t *testing.T) {
	if _, inside := subprocess.Rerun(t, func() []string { return nil }); !inside {
		return
	}
	side := 4096
	if reference.Full() {
		side = 17320 // 1.2 GB
	}
	initialize := func(initializer initializers.Initializer, side int) {
		var layer layers.Layer = &layers.Dense{Units: side, KernelInitializer: initializer}
		input := keras.Input(side)
		if _, transform := initializer.(initializers.STFT); transform {
			layer, input = &layers.Conv1D{Filters: side, Kernel: []int{side}, KernelInitializer: initializer}, keras.Input(side, 1)
		}
		model, err := keras.Sequential(input, layer)
		check(t, err)
		check(t, errors.Join(model.Initialize(1), model.Close()))
	}
	list := []initializers.Initializer{
		initializers.GlorotUniform{}, initializers.HeNormal{}, initializers.RandomNormal{}, initializers.Ones{}, initializers.Identity{}, initializers.STFT{},
	}
	for _, initializer := range list {
		initialize(initializer, 600) // loads the kernels
	}
	check(t, meter.ResetPeakOf(os.Getpid()))
	idle, err := meter.PeakOf(os.Getpid())
	check(t, err)
	for _, initializer := range list {
		initialize(initializer, side)
		peak, err := meter.PeakOf(os.Getpid())
		check(t, err)
		ratio := float64(peak-idle) / float64(4*side*side)
		if t.Logf("%T: %.2f", initializer, ratio); ratio > 1.5 {
			t.Errorf("%T took %.2f times its weight", initializer, ratio)
		}
	}
}
