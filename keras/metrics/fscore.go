package metrics

import (
	"github.com/tfgopher/tfgopher/keras/internal/maths"
	"github.com/tfgopher/tfgopher/tf"
)

// Average says how an F-score combines its classes.
type Average string

// One score for each class, the score of the pooled counts, the mean score, or
// the mean weighted by how often each class is the target.
const (
	PerClass Average = ""
	Micro    Average = "micro"
	Macro    Average = "macro"
	Weighted Average = "weighted"
)

// F1Score is the harmonic mean of precision and recall. Targets and
// predictions have one column for each class.
type F1Score struct {
	fScore
	Name string `keras:"name,default=f1_score"`
	// Average is PerClass by default.
	Average Average `keras:"average,null,oneof=micro|macro|weighted"`
	// Threshold is what a score must exceed. By default the highest score of each sample wins.
	Threshold float64 `keras:"threshold,null,min=0,max=1"`
}

// Build makes the variables.
func (m *F1Score) Build(_, yPred tf.Spec) error {
	if _, err := resolve(m); err != nil {
		return err
	}
	return m.start(m, yPred, m.Average, 1, m.Threshold)
}

// FBetaScore is [F1Score] with recall Beta times as important as precision.
type FBetaScore struct {
	fScore
	Name string  `keras:"name,default=fbeta_score"`
	Beta float64 `keras:"beta,default=1,min=0"` // 1 by default
	// Average is PerClass by default.
	Average Average `keras:"average,null,oneof=micro|macro|weighted"`
	// Threshold is what a score must exceed. By default the highest score of each sample wins.
	Threshold float64 `keras:"threshold,null,min=0,max=1"`
}

// Build makes the variables.
func (m *FBetaScore) Build(_, yPred tf.Spec) error {
	settings, err := resolve(m)
	if err != nil {
		return err
	}
	return m.start(m, yPred, m.Average, settings.Beta, m.Threshold)
}

type fScore struct {
	totals
	higherIsBetter
	average         Average
	beta, threshold float64
}

func (f *fScore) start(m Metric, yPred tf.Spec, average Average, beta, threshold float64) error {
	n, err := columns(m, yPred)
	if err != nil {
		return err
	}
	f.average, f.beta, f.threshold = average, beta, threshold
	shape := tf.Shape{n}
	if average == Micro {
		shape = tf.Shape{}
	}
	return f.build(tf.Float32, shaped(shape, truePositives.name, falsePositives.name, falseNegatives.name, "intermediate_weights")...)
}

// Update adds a batch.
func (f *fScore) Update(s *tf.Scope, yTrue, yPred, weights *tf.Tensor) error {
	yTrue, yPred = floats(yTrue, yPred)
	if yTrue.Err() == nil && !yTrue.Shape().Compatible(yPred.Shape()) {
		return invalid("an F-score needs one-hot targets of the predictions' shape %v, got %v", yPred.Shape(), yTrue.Shape())
	}
	chosen := yPred.Greater(f.threshold)
	if f.threshold == 0 {
		chosen = yPred.GreaterEqual(yPred.Max(-1, tf.KeepDims)).And(yPred.Abs().Greater(1e-9))
	}
	sum := func(x *tf.Tensor) *tf.Tensor {
		if f.average == Micro {
			return weigh(x, weights).Sum()
		}
		return weigh(x, weights).Sum(0)
	}
	yPred = chosen.Cast(tf.Float32)
	hits := yPred.Mul(yTrue)
	return f.add(s, sum(hits), sum(yPred.Sub(hits)), sum(yTrue.Sub(hits)), sum(yTrue))
}

// Result returns the score so far.
func (f *fScore) Result(s *tf.Scope) *tf.Tensor {
	return f.result(s, func(t []*tf.Tensor) *tf.Tensor {
		over := func(a, b *tf.Tensor) *tf.Tensor { return a.Div(b.Add(maths.Epsilon)) }
		p, r, weight := over(t[0], t[0].Add(t[1])), over(t[0], t[0].Add(t[2])), f.beta*f.beta
		score := over(p.Mul(r), p.Mul(weight).Add(r)).Mul(1 + weight)
		switch f.average {
		case Weighted:
			return score.Mul(over(t[3], t[3].Sum())).Sum()
		case Macro:
			return score.Mean()
		}
		return score
	})
}
