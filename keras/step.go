package keras

import (
	"cmp"
	"slices"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
)

// A Step is one batch on its way through a training or test step of your own.
// The step's function is traced, so it runs once and not for each batch, unless
// the model is compiled with Eager. It cannot call the methods of the model that
// wait for the step: Fit, Compile, MoveTo and Close.
type Step struct {
	// Inputs has a tensor for each input of the model. Targets has one for each
	// output with a loss or metric; if there is none, it has the rest of the
	// batch. SampleWeights has one for each target, or is empty.
	Inputs, Targets, SampleWeights []*tf.Tensor

	scope   *tf.Scope
	runner  *stepRunner
	replica *replicaContext // nil for one replica alone
}

// Scope returns the scope that the step runs in.
func (step *Step) Scope() *tf.Scope { return step.scope }

// Model returns the model that takes the step, so that one function serves every model.
func (step *Step) Model() *Model { return step.runner.model }

// trainStep is what Fit does with a batch.
func trainStep(step *Step) error {
	tape := gradients.NewTape(step.scope)
	defer tape.Close()
	return step.Minimize(tape, step.forward(tape.Scope(), true))
}

// testStep is what Evaluate does with a batch.
func testStep(step *Step) error { return step.forward(step.scope, false).Err() }

func (step *Step) forward(s *tf.Scope, training bool) (loss *tf.Tensor) {
	call := layers.NewCall(s, training)
	outputs, err := call.ApplyWith(step.runner.model, nil, step.Inputs...)
	if err != nil {
		return tf.Failed(err)
	}
	return step.Loss(outputs, call.Losses()...)
}

// Loss returns the weighted sum of the compiled losses of the model's outputs,
// plus any further terms, such as those of layers.Call.Losses. It also logs the
// losses and updates the compiled metrics.
func (step *Step) Loss(outputs []*tf.Tensor, further ...*tf.Tensor) *tf.Tensor {
	if want := len(step.runner.model.graph.OutputSpecs); len(outputs) != want {
		return tf.Failed(invalid("want the model's %d outputs, got %d", want, len(outputs)))
	}
	var terms []*tf.Tensor
	for i, h := range step.runner.compiled.heads {
		term, err := step.updateHead(i, h, outputs[h.output])
		if err != nil {
			return tf.Failed(err)
		}
		if term != nil {
			terms = append(terms, term)
		}
	}
	terms = append(terms, further...)
	if len(terms) == 0 {
		return tf.Failed(invalid("there is no loss: give Compile one, or use a layer that adds one"))
	}
	total := terms[0]
	for _, term := range terms[1:] {
		total = total.Add(term.Cast(total.DType()))
	}
	if err := step.Log("loss", total); err != nil {
		return tf.Failed(err)
	}
	return total
}

// updateHead updates the logs of head i, and returns its weighted loss, or nil if it has none.
func (step *Step) updateHead(i int, h head, output *tf.Tensor) (*tf.Tensor, error) {
	target, mask := step.Targets[i], layers.MaskOf(output)
	var weights, loss *tf.Tensor
	if len(step.SampleWeights) > 0 {
		weights = step.SampleWeights[i]
	}
	if h.Loss != nil {
		if loss = losses.Compute(h.Loss, target, output, weights, mask); loss.Err() != nil {
			return nil, loss.Err()
		}
		loss = step.replica.rescale(step.scope, loss)
	}
	set := step.runner.metrics
	for _, m := range set.compiled[i] {
		var seen *tf.Tensor
		if m.weighted {
			seen = weights
		}
		if err := metrics.Update(step.scope, m.metric, target, output, seen, mask); err != nil {
			return nil, err
		}
	}
	if name := set.lossNames[i]; name != "" {
		if err := step.Log(name, loss); err != nil {
			return nil, err
		}
	}
	if loss != nil && h.LossWeight != nil {
		loss = loss.Mul(*h.LossWeight)
	}
	return loss, nil
}

// Minimize has the compiled optimizer update the model's trainable weights by
// the gradients of a loss that was computed under the tape.
func (step *Step) Minimize(tape *gradients.Tape, loss *tf.Tensor) error {
	c := step.runner.compiled
	if loss.Err() != nil || len(c.trainable) == 0 {
		return loss.Err()
	}
	optimizer := c.options.Optimizer
	if optimizer == nil {
		return invalid("Minimize needs CompileOptions.Optimizer")
	}
	if loss.Rank() != 0 {
		loss = step.replica.asSum(loss.Sum())
	}
	loss = optimizers.ScaleLoss(step.scope, optimizer, loss)
	grads, err := tape.GradientWith(loss, gradients.Options{Unconnected: gradients.Absent}, gradients.Variables(c.trainable)...)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(grads, func(g gradients.Gradient) bool { return g.Values != nil }) {
		return invalid("the loss has no gradient for any trainable weight")
	}
	return optimizers.Apply(step.scope, optimizer, step.Reduce(grads), c.trainable)
}

// Log adds a value to the average over the epoch's samples that the logs show under a name.
func (step *Step) Log(name string, value *tf.Tensor) error {
	mean, err := step.runner.metrics.mean(name)
	if err = cmp.Or(value.Err(), err); err != nil {
		return err
	}
	if step.replica != nil {
		if err := step.replica.stashTotals(step.scope, mean.Variables()); err != nil {
			return err
		}
	}
	if value.Rank() != 0 {
		value = value.Mean()
	}
	return mean.Add(step.scope, value, step.Inputs[0].DynamicDim(0).Cast(tf.Float32))
}
