package agreement

import (
	"fmt"
	"math"
	"testing"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/testing/gpukernels"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// course is ten steps for a matrix, a vector and a kernel.
type course struct {
	weights []*tf.Tensor
	steps   [][]*tf.Tensor
	rows    []*tf.Tensor // of the matrix's gradients, if those are sparse; they repeat
}

func newCourse(sparse bool) (c course) {
	c.weights = []*tf.Tensor{normal(1, 6, 3), normal(2, 3), normal(3, 2, 3, 2)}
	for i := range int64(10) {
		step := []*tf.Tensor{normal(10+i, 6, 3), normal(20+i, 3), normal(30+i, 2, 3, 2)}
		if sparse {
			step[0], c.rows = normal(10+i, 4, 3), append(c.rows, whole(40+i, 5, 4))
		}
		c.steps = append(c.steps, step)
	}
	return c
}

func (c course) take(t *testing.T, optimizer optimizers.Optimizer, traced, xla bool) []*tf.Variable {
	var variables []*tf.Variable
	for _, w := range c.weights {
		variables = append(variables, must(tf.NewVariable(w, tf.VariableOptions{Name: "w"})))
	}
	check(t, optimizers.Build(optimizer, variables))
	step := func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) {
		grads := []gradients.Gradient{{Values: in[0]}, {Values: in[1]}, {Values: in[2]}}
		if len(in) > 3 {
			grads[0].Indices = in[3]
		}
		return nil, optimizers.Apply(s, optimizer, grads, variables)
	}
	f := tf.NewFunction(step, tf.FunctionOptions{XLA: xla})
	defer f.Close()
	for i, in := range c.steps {
		if c.rows != nil {
			in = append(in[:3:3], c.rows[i])
		}
		if traced {
			gpukernels.Check(t, f, in...)
			must(f.Call(nil, in...))
		} else {
			must(step(nil, in))
		}
	}
	check(t, optimizers.Finalize(nil, optimizer))
	return append(variables, optimizers.Variables(optimizer)...)
}

func (c course) compare(t *testing.T, optimizer optimizers.Optimizer) {
	text := encode(t, optimizer)
	if standin.Active() {
		c.drill(t, text)
		return
	}
	want := ask(t, "optimize", args{"config": text, "weights": c.weights, "steps": c.steps, "rows": c.rows})
	for traced, text := range map[bool]string{true: text, false: want.Config} {
		label := fmt.Sprintf("sparse %v, traced %v", c.rows != nil, traced)
		nearVariables(t, label, c.take(t, decode[optimizers.Optimizer](t, text), traced, false), want.Variables)
	}
	if reference.Full() || c.rows != nil { // the sparse course has dense gradients too
		nearVariables(t, "XLA", c.take(t, decode[optimizers.Optimizer](t, text), true, true), want.Variables)
	}
}

func TestOptimizers(t *testing.T) {
	const rate = 0.05
	type common = optimizers.Common
	decay := optimizers.ExponentialDecay{Initial: rate, Steps: 2, Factor: 0.7}
	each(t, []optimizers.Optimizer{
		&optimizers.SGD{}, &optimizers.SGD{Momentum: 0.9}, &optimizers.SGD{LearningRate: decay, Momentum: 0.5, Nesterov: true},
		&optimizers.RMSprop{LearningRate: rate}, &optimizers.RMSprop{LearningRate: rate, Momentum: 0.5, Centered: true, Epsilon: 0.01},
		&optimizers.Adam{LearningRate: rate}, &optimizers.Adam{LearningRate: rate, Beta1: new(0.0), Beta2: 0.8, AMSGrad: true, Epsilon: 0.01},
		&optimizers.AdamW{LearningRate: decay, WeightDecay: new(0.3)},
		&optimizers.Adadelta{LearningRate: 1, Epsilon: 0.01}, &optimizers.Adagrad{LearningRate: rate, InitialAccumulator: new(0.0), Epsilon: 0.01},
		&optimizers.Adamax{LearningRate: rate}, &optimizers.Adafactor{LearningRate: 0.4, ClipThreshold: 0.8}, &optimizers.Nadam{LearningRate: rate},
		&optimizers.Ftrl{LearningRate: rate, L1: 0.1, L2: 0.2, L2Shrinkage: 0.3, Beta: 0.4},
		&optimizers.Lion{LearningRate: rate}, &optimizers.Lamb{LearningRate: rate},
		&optimizers.Muon{LearningRate: rate, AdamWeightDecay: new(0.0), AdamRateRatio: 0.5},
		&optimizers.ScheduleFreeAdamW{LearningRate: rate, WarmupSteps: 3},

		&optimizers.Adam{LearningRate: rate, Common: common{ClipNorm: 1, WeightDecay: 0.2}},
		&optimizers.Adam{LearningRate: rate, Common: common{GlobalClipNorm: 5}},
		&optimizers.Adagrad{LearningRate: rate, Common: common{ClipValue: 0.5}},
		&optimizers.SGD{LearningRate: rate, Common: common{EMA: true, EMAMomentum: new(0.7), EMAOverwriteEvery: 4}},
		&optimizers.Adam{LearningRate: decay, Common: common{AccumulationSteps: 3, ClipNorm: 1, WeightDecay: 0.2, EMA: true}},
	}, func(t *testing.T, optimizer optimizers.Optimizer) {
		newCourse(false).compare(t, optimizer)
		newCourse(true).compare(t, optimizer)
	})
}

func TestLossScaling(t *testing.T) {
	newCourse(false).compare(t, &optimizers.SGD{Common: optimizers.Common{LossScale: 8}})
	for _, sparse := range []bool{false, true} {
		c := newCourse(sparse)
		c.steps[4][1] = c.steps[4][1].Mul(math.Inf(1))
		c.compare(t, &optimizers.LossScaleOptimizer{Inner: &optimizers.Adam{LearningRate: 0.05}, InitialScale: 4, GrowthSteps: 3})
	}
}

func TestSchedules(t *testing.T) {
	const steps = 16
	each(t, []optimizers.Schedule{
		optimizers.ExponentialDecay{Initial: 1, Steps: 3, Factor: 0.5, Staircase: true},
		optimizers.InverseTimeDecay{Initial: 1, Steps: 3, Factor: 0.5},
		optimizers.PiecewiseConstantDecay{Boundaries: []float64{2, 7}, Values: []float64{1, 0.5, 0.1}},
		optimizers.PolynomialDecay{Initial: 1, Steps: 6, End: new(0.0)},
		optimizers.PolynomialDecay{Initial: 1, Steps: 6, Power: 2, Cycle: true},
		optimizers.CosineDecay{Initial: 1, Steps: 9, Alpha: 0.1},
		optimizers.CosineDecay{Steps: 9, WarmupTarget: new(1.0), WarmupSteps: 3},
		optimizers.CosineDecayRestarts{Initial: 1, FirstSteps: 2, HeightFactor: 0.5, Alpha: 0.1},
		optimizers.CosineDecayRestarts{Initial: 1, FirstSteps: 5, LengthFactor: 1},
	}, func(t *testing.T, schedule optimizers.Schedule) {
		want := ask(t, "schedule", args{"config": encode(t, schedule), "steps": steps})
		for _, schedule := range []optimizers.Schedule{schedule, decode[optimizers.Schedule](t, want.Config)} {
			var rates []*tf.Tensor
			for step := range steps {
				rates = append(rates, schedule.Rate(tf.Scalar(float32(step))))
			}
			reference.Near(t, "rates", tf.Stack(0, rates...), want.Value, tolerance)
		}
	})
}
