// Customloop trains a small network to tell two spirals apart, with a training
// step written by hand: a tape, gradients and momentum inside one traced function.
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
	pointsPerSpiral = 100
	hiddenUnits     = 32
	learningRate    = 0.1
	momentum        = 0.9
)

func main() {
	steps := flag.Int("steps", 1000, "number of training steps")
	flag.Parse()
	if _, err := train(context.Background(), os.Stdout, *steps); err != nil {
		log.Fatal(err)
	}
}

// spirals returns points of shape [n, 2] and their classes.
func spirals() (points, classes *tf.Tensor) {
	var xy []float32
	var class []int64
	for i := range 2 * pointsPerSpiral {
		radius := 0.1 + float64(i/2)/pointsPerSpiral
		sin, cos := math.Sincos(2*math.Pi*radius + math.Pi*float64(i%2))
		xy, class = append(xy, float32(2*radius*cos), float32(2*radius*sin)), append(class, int64(i%2))
	}
	return tf.FromSlice(xy, -1, 2), tf.FromSlice(class)
}

// network holds a kernel and a bias for each layer, and a velocity for each of those.
type network struct{ weights, velocities []*tf.Variable }

func newNetwork(s *tf.Scope, widths ...int) (*network, error) {
	random, err := tf.NewRandom(1)
	if err != nil {
		return nil, err
	}
	n := &network{}
	for i, out := range widths[1:] {
		in := widths[i]
		kernel := random.Normal(s, []int{in, out}, tf.Float32).Div(math.Sqrt(float64(in)))
		for _, initial := range []*tf.Tensor{kernel, tf.Zeros(tf.Float32, out)} {
			weight, err := tf.NewVariable(initial, tf.VariableOptions{})
			if err != nil {
				return nil, err
			}
			velocity, err := tf.NewVariable(initial.ZerosLike(), tf.VariableOptions{Frozen: true})
			if err != nil {
				return nil, err
			}
			n.weights, n.velocities = append(n.weights, weight), append(n.velocities, velocity)
		}
	}
	return n, nil
}

func (n *network) logits(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
	for i := 0; i < len(n.weights); i += 2 {
		if i > 0 {
			x = x.Tanh()
		}
		x = x.MatMul(n.weights[i].Read(s)).Add(n.weights[i+1].Read(s))
	}
	return x
}

// step updates the weights once, and returns the loss from before.
func (n *network) step(s *tf.Scope, batch []*tf.Tensor) ([]*tf.Tensor, error) {
	tape := gradients.NewTape(s)
	defer tape.Close()
	logits := n.logits(tape.Scope(), batch[0])
	loss := logits.LogSumExp(1).Sub(logits.Mul(batch[1].OneHot(2, tf.Float32)).Sum(1)).Mean()
	grads, err := tape.Gradient(loss, gradients.Variables(n.weights)...)
	if err != nil {
		return nil, err
	}
	for i, g := range grads {
		velocity := n.velocities[i].Read(s).Mul(momentum).Add(g.Dense())
		if err := n.velocities[i].Assign(s, velocity); err != nil {
			return nil, err
		}
		if err := n.weights[i].AssignSub(s, velocity.Mul(learningRate)); err != nil {
			return nil, err
		}
	}
	return []*tf.Tensor{loss}, nil
}

// train returns the share of the points that the trained network gets right.
func train(ctx context.Context, out io.Writer, steps int) (float32, error) {
	s := tf.NewScope(ctx)
	points, classes := spirals()
	net, err := newNetwork(s, 2, hiddenUnits, hiddenUnits, 2)
	if err != nil {
		return 0, err
	}
	// Calling net.step directly would run the same code op by op, for debugging.
	step := tf.NewFunction(net.step, tf.FunctionOptions{Name: "train_step"})
	defer step.Close()
	for i := range steps {
		results, err := step.Call(s, points, classes)
		if err != nil {
			return 0, err
		}
		if i%100 == 0 {
			loss, err := tf.Value[float32](results[0])
			if err != nil {
				return 0, err
			}
			_, _ = fmt.Fprintf(out, "step %4d: loss %.4f\n", i, loss)
		}
	}
	accuracy, err := tf.Value[float32](net.logits(s, points).ArgMax(1).Equal(classes).Cast(tf.Float32).Mean())
	if err != nil {
		return 0, err
	}
	_, err = fmt.Fprintf(out, "training accuracy: %.1f%%\n", 100*accuracy)
	return accuracy, err
}
