package main

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// preparePredict repeats a call of a loaded signature and the reading of its output.
func preparePredict(j job) (runner, error) {
	model, err := saving.Load(context.Background(), j.Path)
	if err != nil {
		return nil, err
	}
	signature, err := model.Signature("")
	if err != nil {
		return nil, err
	}
	input, output := signature.Inputs()[0], signature.Outputs()[0].Name
	inputs := tf.Named{input.Name: tf.Ones(input.DType, slices.Concat([]int{j.Batch}, input.Shape[1:])...)}
	return repeating(func() error {
		outputs, err := signature.Predict(context.Background(), inputs)
		if err != nil {
			return err
		}
		defer outputs[output].Close()
		_, err = tf.Values[float32](outputs[output])
		return err
	}), nil
}

func prepareCallers(j job) (runner, error) {
	predict, err := preparePredict(j)
	return repeating(func() error {
		errs := make([]error, j.Length)
		var wg sync.WaitGroup
		for i := range errs {
			wg.Go(func() { _, errs[i] = predict(100) })
		}
		wg.Wait()
		return errors.Join(errs...)
	}), err
}

func prepareAdd(job) (runner, error) {
	a, b := tf.Ones(tf.Float32), tf.Ones(tf.Float32)
	return repeating(func() error { return a.Add(b).Err() }), nil
}

func prepareMatMul(j job) (runner, error) {
	matrix := tf.Ones(tf.Float32, j.Length, j.Length)
	return repeating(func() error {
		product := matrix.MatMul(matrix)
		defer product.Close()
		return product.Err()
	}), nil
}

// prepareTape repeats a step of plain gradient descent, op for op as worker.py does.
func prepareTape(job) (runner, error) {
	x, labels := tf.Ones(tf.Float32, 32, 16), tf.Zeros(tf.Int32, 32)
	var weights []*tf.Variable
	for _, dims := range [][]int{{16, 32}, {32}, {32, 10}, {10}} {
		v, err := tf.NewVariable(tf.Ones(tf.Float32, dims...).Mul(0.01), tf.VariableOptions{})
		if err != nil {
			return nil, err
		}
		weights = append(weights, v)
	}
	return repeating(func() error {
		tape := gradients.NewTape(nil)
		defer tape.Close()
		s := tape.Scope()
		hidden := nn.ReLU(x.MatMul(weights[0].Read(s)).Add(weights[1].Read(s)))
		logits := hidden.MatMul(weights[2].Read(s)).Add(weights[3].Read(s))
		grads, err := tape.Gradient(nn.SparseSoftmaxCrossEntropy(labels, logits).Mean(), gradients.Variables(weights)...)
		for i, grad := range grads {
			err = errors.Join(err, weights[i].AssignSub(nil, grad.Dense().Mul(0.01)))
		}
		return err
	}), nil
}
