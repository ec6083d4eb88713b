package main

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// preparePredict repeats a call of a loaded signature and the reading of its output.
func preparePredict(j job) (runner, error) {
	var options saving.LoadOptions
	if j.Int8 {
		options.Quantize = tf.Int8
	}
	model, err := saving.LoadWith(context.Background(), j.Path, options)
	if err != nil {
		return nil, err
	}
	signature, err := model.Signature("")
	if err != nil {
		return nil, err
	}
	input, output := signature.Inputs()[0], signature.Outputs()[0].Name
	dims := slices.Clone(input.Shape)
	for axis, size := range dims {
		if size == tf.Unknown {
			dims[axis] = j.Length
		}
	}
	var calls []tf.Named
	for _, dims[0] = range batchSizes(j) {
		calls = append(calls, tf.Named{input.Name: tf.Ones(input.DType, dims...)})
		// The peers also compile before they are timed.
		if _, err := signature.Prepare(context.Background(), calls[len(calls)-1]); err != nil {
			return nil, err
		}
	}
	call := func(inputs tf.Named) error {
		outputs, err := signature.Predict(context.Background(), inputs)
		if err != nil {
			return err
		}
		defer outputs[output].Close()
		_, err = tf.Values[float32](outputs[output])
		return err
	}
	return atOnce(j.Callers, repeating(func() error {
		for _, inputs := range calls {
			if err := call(inputs); err != nil {
				return err
			}
		}
		return nil
	})), nil
}

// batchSizes returns those of a caller's calls. Mixed ones come in no order of size.
func batchSizes(j job) (sizes []int) {
	if !j.Mixed {
		return []int{j.Batch}
	}
	for i := range j.Batch {
		sizes = append(sizes, 1+7*i%j.Batch)
	}
	return sizes
}

// atOnce returns the runner for which each of so many callers does all the repetitions.
func atOnce(callers int, run runner) runner {
	if callers <= 1 {
		return run
	}
	return func(count int) (reply, error) {
		start, errs := time.Now(), make([]error, callers)
		var wg sync.WaitGroup
		for i := range errs {
			wg.Go(func() { _, errs[i] = run(count) })
		}
		wg.Wait()
		return reply{Seconds: time.Since(start).Seconds()}, errors.Join(errs...)
	}
}

func prepareCallers(j job) (runner, error) {
	predict, err := preparePredict(j)
	together := atOnce(j.Length, predict)
	return repeating(func() error {
		_, err := together(100)
		return err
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
