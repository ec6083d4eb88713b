package losses_test

import (
	"math"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/tftest"
)

func TestContrastiveFindsEachMatchAmongTheOthers(t *testing.T) {
	angles, lengths, groups := []float64{0, 0.4, 1, 2, 2.1, 3}, []float64{1, 5, 0.1, 2, 1, 3}, []int32{7, 7, 3, 3, 3, 9}
	const temperature = 0.5
	var embeddings, want []float64
	for i, angle := range angles {
		embeddings = append(embeddings, lengths[i]*math.Cos(angle), lengths[i]*math.Sin(angle))
		var all, matching, matches float64
		for j, other := range angles {
			if logit := math.Cos(angle-other) / temperature; j != i {
				if all += math.Exp(logit); groups[j] == groups[i] {
					matching, matches = matching+logit, matches+1
				}
			}
		}
		want = append(want, (matches*math.Log(all)-matching)/max(matches, 1))
	}
	loss := losses.Contrastive{Common: losses.Common{Reduction: losses.None}, Temperature: temperature}
	tftest.AllClose(t, losses.Compute(loss, tf.FromSlice(groups), tf.FromSlice(embeddings, 6, 2), nil, nil), tf.FromSlice(want))
	expect.Error(t, losses.Compute(loss, tf.FromSlice(groups), tf.FromSlice(embeddings, 6, 1, 2), nil, nil).Err(), "a matrix of embeddings")
}
