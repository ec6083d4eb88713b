package agreement

import (
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/tf"
)

func TestPretrainedTextModelsOnStandIn(t *testing.T) {
	standin.Require(t)
	for _, name := range []string{"bert-sentences", "mpnet-masked"} {
		t.Run(name, func(t *testing.T) {
			m, err := pretrained.LoadWith(t.Context(), tinymodels.Dir(t, name), pretrained.LoadOptions{Labels: []string{"no", "yes"}})
			succeed(t, err)
			standin.AnswerFlags(t, true)
			predictions, err := m.Classify(t.Context(), []string{"the cat sleeps", ""})
			if succeed(t, err); len(predictions) != 2 {
				t.Errorf("got %v", predictions)
			}
			inputs, _ := m.Keras().Specs()
			x := layerInputs(idBatch(20, 4, 6), tf.Ones(tf.Int32, 4, 6), tf.Zeros(tf.Int32, 4, 6))[:len(inputs)]
			standin.Drill(t, standin.Mode{}, standin.Subject{Model: m.Keras(), Compile: classifierOptions(), X: x, Y: layerInputs(idBatch(2, 4))})
		})
	}
}
