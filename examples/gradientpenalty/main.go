// Gradientpenalty estimates the Wasserstein distance between two clouds of points
// with the critic of a WGAN-GP. The critic's loss holds its own gradient, so
// training takes a gradient of a gradient, under two tapes.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	batchSize     = 128
	hiddenUnits   = 32
	penaltyWeight = 10
	learningRate  = 0.005
	trueDistance  = 2 // one cloud is the other, moved this far
)

func main() {
	steps := flag.Int("steps", 1000, "number of training steps")
	flag.Parse()
	if _, err := train(context.Background(), os.Stdout, *steps); err != nil {
		log.Fatal(err)
	}
}

// critic scores points with one hidden layer.
type critic struct {
	random               *tf.Random
	hidden, bias, output *tf.Variable
}

func newCritic(s *tf.Scope) (*critic, error) {
	random, err := tf.NewRandom(1)
	if err != nil {
		return nil, err
	}
	var weights []*tf.Variable
	for _, shape := range [][]int{{2, hiddenUnits}, {hiddenUnits}, {hiddenUnits, 1}} {
		weight, err := tf.NewVariable(random.Normal(s, shape, tf.Float32).Mul(0.1), tf.VariableOptions{})
		if err != nil {
			return nil, err
		}
		weights = append(weights, weight)
	}
	return &critic{random: random, hidden: weights[0], bias: weights[1], output: weights[2]}, nil
}

func (c *critic) score(s *tf.Scope, points *tf.Tensor) *tf.Tensor {
	return points.MatMul(c.hidden.Read(s)).Add(c.bias.Read(s)).Tanh().MatMul(c.output.Read(s))
}

// steepness is the length of the score's gradient at each point. The tapes of s
// record how it was computed, so they can differentiate it.
func (c *critic) steepness(s *tf.Scope, points *tf.Tensor) *tf.Tensor {
	inner := gradients.NewTape(s)
	defer inner.Close()
	points = inner.Watch(points)
	grads, err := inner.Gradient(c.score(inner.Scope(), points).Sum(), points)
	if err != nil {
		return tf.Failed(err)
	}
	return grads[0].Dense().Square().Sum(1).Sqrt()
}

// step widens the gap between the clouds' scores while it holds the steepness
// between them near 1. It returns the gap and the mean steepness.
func (c *critic) step(s *tf.Scope, _ []*tf.Tensor) ([]*tf.Tensor, error) {
	cloud := func() *tf.Tensor { return c.random.Normal(s, []int{batchSize, 2}, tf.Float32).Mul(0.3) }
	left, right := cloud(), cloud().Add([]float32{trueDistance, 0})
	mixed := left.Add(right.Sub(left).Mul(c.random.Uniform(s, []int{batchSize, 1}, tf.Float32)))

	tape := gradients.NewTape(s)
	defer tape.Close()
	gap := c.score(tape.Scope(), right).Sub(c.score(tape.Scope(), left)).Mean().Abs()
	steepness := c.steepness(tape.Scope(), mixed)
	loss := steepness.Sub(1).Square().Mean().Mul(penaltyWeight).Sub(gap)

	weights := []*tf.Variable{c.hidden, c.bias, c.output}
	grads, err := tape.Gradient(loss, gradients.Variables(weights)...)
	if err != nil {
		return nil, err
	}
	for i, g := range grads {
		if err := weights[i].AssignSub(s, g.Dense().Mul(learningRate)); err != nil {
			return nil, err
		}
	}
	return []*tf.Tensor{tf.Stack(0, gap, steepness.Mean())}, nil
}

// estimate describes the critic after its last step.
type estimate struct{ distance, steepness float64 }

func train(ctx context.Context, out io.Writer, steps int) (estimate, error) {
	s := tf.NewScope(ctx)
	last := estimate{math.NaN(), math.NaN()}
	c, err := newCritic(s)
	if err != nil {
		return last, err
	}
	step := tf.NewFunction(c.step, tf.FunctionOptions{Name: "critic_step"})
	defer step.Close()
	for i := range steps {
		results, err := step.Call(s)
		if err != nil {
			return last, err
		}
		values, err := tf.Values[float32](results[0])
		if err != nil {
			return last, err
		}
		// The penalty is soft, so the critic ends a little steeper than 1.
		last = estimate{distance: float64(values[0] / values[1]), steepness: float64(values[1])}
		if i%100 == 0 {
			_, _ = fmt.Fprintf(out, "step %4d: distance %.2f, steepness %.2f\n", i, last.distance, last.steepness)
		}
	}
	_, err = fmt.Fprintf(out, "estimated distance %.2f, true distance %d\n", last.distance, trueDistance)
	return last, err
}
