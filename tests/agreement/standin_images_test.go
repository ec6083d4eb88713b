package agreement

import (
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras/applications"
	"github.com/tfgopher/tfgopher/keras/pretrained"
)

func TestImageModelsOnStandIn(t *testing.T) {
	standin.Require(t)
	for _, name := range []string{"resnet-classifier", "timm-in-transformers", "dinov2-registers"} {
		t.Run(name, func(t *testing.T) {
			m, err := pretrained.Load(t.Context(), tinymodels.Dir(t, name))
			succeed(t, err)
			inputs, _ := m.Keras().Specs()
			x := floatBatch(append([]int{4}, inputs[0].Shape[1:]...)...)
			standin.Drill(t, standin.Mode{}, standin.Subject{Model: m.Keras(), Compile: classifierOptions(), X: layerInputs(x), Y: layerInputs(idBatch(2, 4))})
		})
	}
	t.Run("MobileNetV3Small", func(t *testing.T) {
		m, err := applications.New(t.Context(), applications.MobileNetV3Small, applications.Options{InputShape: []int{32, 32, 3}, Classes: 2, Alpha: 0.25})
		succeed(t, err)
		standin.Drill(t, standin.Mode{}, standin.Subject{Model: m, Compile: classifierOptions(), X: layerInputs(floatBatch(4, 32, 32, 3)), Y: layerInputs(idBatch(2, 4))})
	})
}
