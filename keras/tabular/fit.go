package tabular

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// Fit trains a compiled model on a table, which it reads into memory, and stores the names of the columns and
// classes in the model.
//
// A model that has a [Schema] finds its columns and classes by name, and a class that it does not know is an
// error. For any other, the columns fill the inputs in order, or feed the inputs of their names if there are
// several; a label of words has its classes in sorted order; and a missing value is an error.
// Layers that were never adapted are adapted first. The held-out rows are the last, unless Patience is set.
//
// It returns what [keras.Model.Fit] does.
func Fit(ctx context.Context, model *keras.Model, t *Table, o TrainOptions) (keras.History, error) {
	known, targets, err := startFit(model, o, true)
	if err = cmp.Or(err, t.unmade()); err != nil {
		return keras.History{}, err
	}
	labels, err := o.labelReaders(ctx, t, known, targets)
	if err != nil {
		return keras.History{}, err
	}
	columns, bound, err := o.featureColumns(ctx, t, known, model, labels)
	if err != nil {
		return keras.History{}, err
	}
	inputs, _ := model.Specs()
	encoder, err := encoderOf(bound, inputs)
	if err != nil {
		return keras.History{}, err
	}
	schema := Schema{Columns: columns, Labels: xslices.Map(labels, func(r labelReader) Label { return r.Label })}
	arrays, counts, err := readArrays(ctx, t, encoder, labels, bound[0].Optional, o)
	if err != nil {
		return keras.History{}, err
	}
	defer tensorlist.CloseAll(arrays)
	o.noteSkippedLines(t)
	for i, label := range labels {
		if y := &arrays[len(inputs)+i]; label.Task == Classification {
			*y = encodeClasses(targets[i], (*y).Cast(tf.Int64))
		}
	}
	weights, err := o.classWeights(schema.Labels[0], counts)
	if err != nil {
		return keras.History{}, err
	}
	return o.fitArrays(ctx, model, schema, arrays, weights)
}

// FitArrays is like [Fit] for whole arrays that have no names: the model's inputs, and then its targets.
// Class weights go by the names of the model's schema, or else by the classes' numbers.
func FitArrays(ctx context.Context, model *keras.Model, arrays []*tf.Tensor, o TrainOptions) (keras.History, error) {
	weighsClasses := o.BalanceClasses || len(o.ClassWeights) > 0
	schema, targets, err := startFit(model, o, weighsClasses || len(arrays) != len(model.Inputs())) // A model's layers may add all of its loss.
	if err = cmp.Or(err, data.FromTensors(arrays...).Err()); err != nil {
		return keras.History{}, err
	}
	if o.Classes != nil || o.Columns != nil || o.Label != "" {
		return keras.History{}, invalid("arrays have no columns or classes to name")
	}
	if !weighsClasses {
		return o.fitArrays(ctx, model, schema, arrays, nil)
	}
	label := Label{Task: Classification, Classes: ordinals(max(targets[0].Output.Shape.Dim(-1), 2))}
	if schema.Labels != nil {
		label = schema.Labels[0]
	}
	y := arrays[len(arrays)-1]
	if y.Rank() > 1 && y.Shape().Dim(-1) > 1 {
		y = y.ArgMax(-1)
	}
	counts, err := tf.Values[int64](y.Cast(tf.Int32).Reshape(-1).Bincount(max(len(label.Classes), 1)).Cast(tf.Int64))
	if err != nil {
		return keras.History{}, err
	}
	weights, err := o.classWeights(label, xslices.Map(counts, func(n int64) int { return int(n) }))
	if err != nil {
		return keras.History{}, err
	}
	return o.fitArrays(ctx, model, schema, arrays, weights)
}

func (o TrainOptions) fitArrays(ctx context.Context, model *keras.Model, schema Schema, arrays []*tf.Tensor, classWeights []float64) (keras.History, error) {
	rows := arrays[0].Shape().Dim(0)
	if o.Patience > 0 {
		// Early stopping must judge by a fair sample, even of sorted rows. A fixed seed holds out the same one each time.
		order := tf.FromSlice(xslices.Map(rand.New(rand.NewPCG(1, 1)).Perm(rows), func(i int) int64 { return int64(i) }))
		defer order.Close()
		arrays = xslices.Map(arrays, func(x *tf.Tensor) *tf.Tensor { return x.Gather(order, 0) })
		defer tensorlist.CloseAll(arrays)
	}
	options := o.fitOptions()
	options.ValidationSplit = o.heldOutShare()
	samples := data.FromTensors(arrays...)
	return o.fit(ctx, model, schema, fitData{samples, samples, rows, classWeights}, options)
}

// startFit returns the model's schema, which is empty if it has none, and its targets.
func startFit(model *keras.Model, o TrainOptions, needsTargets bool) (Schema, []keras.Target, error) {
	known, err := SchemaOf(model)
	if o.ForgetSchema || errors.Is(err, tf.NotFound) {
		known, err = Schema{}, nil
	}
	targets := model.Targets()
	switch err = cmp.Or(err, o.check()); {
	case err != nil:
	case len(targets) == 0 && needsTargets:
		err = tf.Errorf(tf.FailedPrecondition, "the model has no loss: call Compile first")
	case o.Task != "" || len(o.Kinds) > 0:
		err = invalid("the task and the kinds of columns are settled when a model is built, so they cannot be given for one that exists")
	case len(known.Labels) > 0 && len(known.Labels) != len(targets):
		err = cured(errForget, "the model knows %d labels, and now has %d outputs to train", len(known.Labels), len(targets))
	}
	return known, targets, err
}

func (o TrainOptions) heldOutShare() float64 {
	if o.Patience > 0 {
		return cmp.Or(o.ValidationSplit, 0.2)
	}
	return o.ValidationSplit
}

// fitData is what a model of the user's is trained on.
type fitData struct {
	training, forAdapting *data.Dataset
	rows                  int
	classWeights          []float64
}

func (o TrainOptions) fit(ctx context.Context, model *keras.Model, schema Schema, d fitData, options keras.FitOptions) (keras.History, error) {
	options.ClassWeights = maps.Collect(slices.All(d.classWeights))
	store := func() error {
		if schema.Labels == nil {
			return model.Attach(schemaAttachment, nil)
		}
		return schema.AttachTo(model)
	}
	adapted, err := model.Adapt(ctx, d.forAdapting)
	if len(adapted) > 0 {
		o.notef("Adapted to this data, since they had seen none: %q", adapted)
	}
	// A checkpoint that a callback writes should know its data too.
	if err = cmp.Or(err, store()); err != nil {
		return keras.History{}, err
	}
	history, err := model.Fit(ctx, d.training, options)
	if schema.Training = trainingOf(history, d.rows, o.Patience > 0 && err == nil); schema.Training.BestEpoch > 0 {
		o.notef("Kept the weights of epoch %d", schema.Training.BestEpoch)
	}
	return history, cmp.Or(err, store())
}

// readArrays returns the inputs and then the labels of all rows, and how many rows each class of the first label has.
func readArrays(ctx context.Context, t *Table, encoder *rowEncoder, labels []labelReader, mayLack bool, o TrainOptions) (arrays []*tf.Tensor, classRows []int, err error) {
	parts, values, unlabelled := make([][]*tf.Tensor, len(encoder.inputs)), make([][]float64, len(labels)), 0
	defer func() { tensorlist.CloseAll(slices.Concat(parts...)) }()
	classRows = make([]int, len(labels[0].Classes))
	for rows, err := range batchesOf(t.source.Rows(ctx), 16<<10) {
		if err != nil {
			return nil, nil, err
		}
		var labelled []table.Row
		for _, row := range rows {
			ys, err := readLabels(row, labels, mayLack)
			if err != nil {
				return nil, nil, err
			}
			for i, y := range ys {
				values[i] = append(values[i], y)
			}
			if ys == nil {
				unlabelled++
			} else if labelled = append(labelled, row); len(classRows) > 0 {
				classRows[int(ys[0])]++
			}
		}
		inputs, err := encoder.encode(labelled)
		if err != nil {
			return nil, nil, err
		}
		for i, x := range inputs {
			parts[i] = append(parts[i], x)
		}
	}
	if len(values[0]) == 0 {
		return nil, nil, invalid("%s has no rows with a label below its header", t.source.Path())
	}
	o.noteUnlabelled(unlabelled, labels[0].Name)
	for _, batches := range parts {
		arrays = append(arrays, tf.Concat(0, batches...))
	}
	for _, ys := range values {
		arrays = append(arrays, tf.FromSlice(ys))
	}
	return arrays, classRows, tensorlist.FirstError(arrays)
}

func (o TrainOptions) noteUnlabelled(rows int, label string) {
	if rows > 0 {
		o.notef("Left out %d rows that have no value for %q", rows, label)
	}
}

// readLabels returns nil for a row that lacks one, and may.
func readLabels(row table.Row, labels []labelReader, mayLack bool) (ys []float64, err error) {
	for _, label := range labels {
		y, known, err := label.read(row)
		if err == nil && !known && !mayLack {
			err = row.Errorf(label.column, "%.80q is no value to learn; fill it in, or remove the row", row.Cells[label.column])
		}
		if err != nil || !known {
			return nil, err
		}
		ys = append(ys, y)
	}
	return ys, nil
}
