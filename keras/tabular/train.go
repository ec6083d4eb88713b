package tabular

import (
	"context"
	"errors"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf/data"
)

// leastRows is how many rows Train needs.
const leastRows = 10

// Train builds a model for a table and trains it. Only the option Label is needed.
//
// It guesses what the columns are, as [Describe] does, and leaves out rows that have no label. It holds
// out a part of the others, stops when the model no longer gets better at those, keeps the best weights,
// and writes their scores to Progress. The model is a few small networks, blended with boosted trees
// where those help on the held-out rows. A large table is streamed, through a temporary file.
//
// If ctx ends during the training, it returns the model as it is then, together with ctx's error.
func Train(ctx context.Context, t *Table, o TrainOptions) (*Model, error) {
	f, err := Describe(ctx, t, o)
	if err != nil {
		return nil, err
	}
	if f.rows < leastRows {
		return nil, invalid("%s has %d rows with a label, and training needs at least %d", t.source.Path(), f.rows, leastRows)
	}
	label := f.schema.Labels[0]
	s := &samples{plan: newPlan(f.rows, o), objective: newObjective(label, f.labels)}
	defer s.close() //nolint:errcheck // Nothing is lost with a temporary file.
	if s.weights, err = o.classWeights(label, f.classRows); err != nil {
		return nil, err
	}
	if err := s.read(ctx, f, t, o); err != nil {
		return nil, err
	}
	o.noteUnlabelled(s.unlabelled, label.Name)
	ensemble, err := f.encoding.ensemble(s.plan, s.objective.outputs())
	if err != nil {
		return nil, err
	}
	packed := keras.Input(s.width - labelAndFold)
	trainee, err := keras.Functional(packed, s.objective.estimates(layers.Apply(ensemble, packed)))
	if err != nil {
		return nil, errors.Join(err, ensemble.Close())
	}
	defer trainee.Close() // It frees the ensemble, unless the finished model has that too.
	history, outcome := s.fit(ctx, trainee, o)
	training := trainingOf(history, s.rows(), outcome == nil)
	var boosted trees
	if outcome == nil {
		o.notef("Kept the weights of epoch %d", training.BestEpoch)
		boosted, outcome = s.addTrees(ctx, ensemble, o)
	}
	if outcome == nil {
		outcome = s.score(ctx, ensemble, boosted, label, &training, o)
	}
	model, err := f.assemble(ensemble, boosted, s.objective)
	if err != nil {
		return nil, err
	}
	return remember(ctx, model, training, outcome)
}

// remember stores the record of a training in the model's schema. It closes the model if the training
// ended in another error than that of ctx.
func remember(ctx context.Context, model *keras.Model, training Training, outcome error) (*Model, error) {
	m, err := FromKeras(model)
	if err == nil {
		m.schema.Training = training
		err = m.schema.AttachTo(model)
	}
	if err != nil || outcome != nil && ctx.Err() == nil {
		return nil, errors.Join(outcome, err, model.Close())
	}
	return m, outcome
}

// assemble puts the packing in front of an ensemble and the trees, and the blend of their scores behind them.
// The result is compiled, so that its file can go on training.
func (f *Features) assemble(ensemble *keras.Model, t trees, o objective) (*keras.Model, error) {
	inputs, packed, _ := f.pack()
	scores, err := t.inGraph(packed, layers.Apply(&layers.GlobalAveragePooling1D{}, layers.Apply(ensemble, packed)))
	if err != nil {
		return nil, err
	}
	model, err := f.finish(inputs, o.answers(scores, f.schema.Labels[0].Output))
	if err != nil {
		return nil, err
	}
	options := keras.CompileOptions{
		Optimizer: &optimizers.Adam{LearningRate: 3e-4},
		Loss:      losses.MeanSquaredError{}, Metrics: []metrics.Metric{&metrics.MeanAbsoluteError{}},
	}
	if o.classes > 0 {
		options.Loss, options.Metrics = losses.SparseCategoricalCrossentropy{}, []metrics.Metric{&metrics.SparseCategoricalAccuracy{}}
	}
	if err := model.Compile(options); err != nil {
		return nil, errors.Join(err, model.Close())
	}
	return model, nil
}

// heldOutBatch is how many held-out rows are evaluated at once.
const heldOutBatch = 2048

// fit trains each member of the ensemble by a loss of its own.
func (s *samples) fit(ctx context.Context, trainee *keras.Model, o TrainOptions) (keras.History, error) {
	p := s.plan
	steps := float64(p.epochs * p.steps)
	warmup := min(steps/20, 200)
	optimizer := &optimizers.AdamW{
		WeightDecay:  &p.decay,
		LearningRate: optimizers.CosineDecay{Initial: p.rate / 10, WarmupTarget: &p.rate, WarmupSteps: warmup, Steps: steps - warmup},
		Beta2:        0.99,
	}
	if err := errors.Join(trainee.Initialize(o.Seed), trainee.Compile(keras.CompileOptions{Optimizer: optimizer, Loss: s.objective.loss()})); err != nil {
		return keras.History{}, err
	}
	o.Epochs, o.Patience, o.BatchSize, o.NoShuffle = p.epochs, p.patience, 0, false
	options := o.fitOptions()
	options.Validation = s.batches(s.heldOut.all, heldOutBatch, true)
	if len(s.training.shards) > 1 {
		options.StepsPerEpoch = p.steps
		return trainee.Fit(ctx, s.batches(s.training.shuffled(uint64(o.Seed)), p.batch, false).Prefetch(4), options)
	}
	whole := s.tensors(s.training.shards[0].pending, false)
	defer tensorlist.CloseAll(whole)
	if options.BatchSize = p.batch; s.training.rows > epochRows {
		options.StepsPerEpoch = p.steps
	}
	return trainee.Fit(ctx, data.FromTensors(whole...), options)
}
