package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"slices"
	"time"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/pretrained"
	"github.com/tfgopher/tfgopher/tf"
)

// loadText returns a job's sentences and its model, with a new head for their labels if it is to classify.
func loadText(j job, classify bool) (data labelled, model *pretrained.Model, err error) {
	content, err := os.ReadFile(j.Data)
	if err == nil {
		err = json.Unmarshal(content, &data)
	}
	if err != nil {
		return data, nil, err
	}
	options := pretrained.LoadOptions{Progress: io.Discard}
	if j.Int8 {
		options.Quantize = tf.Int8
	}
	if classify {
		options.Labels = slices.Compact(slices.Sorted(slices.Values(data.Labels)))
	}
	model, err = pretrained.LoadWith(context.Background(), "hf://"+j.Model, options)
	return data, model, err
}

// prepareEmbed embeds all sentences, Batch in a call, and leaves the vectors in Path.
func prepareEmbed(j job) (runner, error) {
	ctx := context.Background()
	data, model, err := loadText(j, false)
	if err != nil {
		return nil, err
	}
	calls := slices.Collect(slices.Chunk(data.Texts, j.Batch))
	for _, texts := range calls {
		if _, err := model.Signature().Prepare(ctx, tf.Named{"text": tf.FromSlice(texts)}); err != nil {
			return nil, err
		}
	}
	var vectors [][]float32
	timed := repeating(func() error {
		vectors = vectors[:0]
		for _, texts := range calls {
			some, err := model.Embed(ctx, texts)
			if vectors = append(vectors, some...); err != nil {
				return err
			}
		}
		return nil
	})
	return func(count int) (reply, error) {
		r, err := timed(count)
		if err != nil {
			return r, err
		}
		content, err := binary.Append(nil, binary.LittleEndian, slices.Concat(vectors...))
		if err != nil {
			return r, err
		}
		return r, os.WriteFile(j.Path, content, 0o600)
	}, nil
}

// prepareFirst is what a program does that needs one vector.
func prepareFirst(j job) (runner, error) {
	data, model, err := loadText(j, false)
	return repeating(func() error {
		_, err := model.Embed(context.Background(), data.Texts)
		return err
	}), err
}

// prepareTune trains all weights, an epoch at a time.
func prepareTune(j job) (runner, error) {
	ctx := context.Background()
	data, model, err := loadText(j, true)
	if err != nil {
		return nil, err
	}
	ds, err := model.Dataset(ctx, pretrained.Examples{Texts: data.Texts, Labels: data.Labels}, pretrained.DatasetOptions{BatchSize: j.Batch})
	if err != nil {
		return nil, err
	}
	err = model.Keras().Compile(keras.CompileOptions{
		Optimizer: &optimizers.AdamW{LearningRate: optimizers.Rate(5e-5)}, Loss: &losses.SparseCategoricalCrossentropy{FromLogits: true},
	})
	return func(count int) (reply, error) {
		start := time.Now()
		_, err := model.Keras().Fit(ctx, ds, keras.FitOptions{Epochs: count, Progress: io.Discard})
		return reply{Seconds: time.Since(start).Seconds()}, err
	}, err
}
