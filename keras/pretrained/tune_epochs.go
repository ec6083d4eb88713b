package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/nn"
)

const (
	// enoughSteps sets the default epochs.
	enoughSteps = 500
	// mostBatchTokens bounds a default batch of the longest texts, whose activations must fit in memory.
	mostBatchTokens = 4096
	patience        = 2
)

// fitEpochs measures the model, and then trains it if it should.
func (t *tuning) fitEpochs(ctx context.Context, trains bool) error {
	// This model takes the optimizer with it, and leaves the user's as it was compiled.
	twin, err := keras.Functional(t.whole.Inputs(), t.whole.Outputs())
	if err != nil {
		return err
	}
	defer twin.Close()
	batchSize := cmp.Or(t.BatchSize, min(max(mostBatchTokens/(max(slices.Max(t.training.sizes()), 1)*t.training.perUnit), 4), defaultBatchSize))
	ds, steps := t.training.dataset(batchSize, t.Seed)
	epochs := cmp.Or(t.Epochs, min(max((enoughSteps+steps-1)/steps, 2), 5))
	if err := cmp.Or(twin.Compile(t.compileOptions(epochs*steps)), twin.Reseed(t.Seed)); err != nil {
		return err
	}
	k := &keeper{tuning: t, twin: twin}
	if t.heldOut != nil {
		k.validation, _ = t.heldOut.dataset(batchSize, 0)
	}
	defer func() { tensorlist.CloseAll(k.best) }()
	if err := k.measure(ctx); err != nil || !trains {
		return err
	}
	p, _ := t.probe()
	if t.softens() {
		if err := p.soften(t.features, t.steadiness); err != nil {
			return err
		}
	}
	_, err = twin.Fit(ctx, ds, keras.FitOptions{Epochs: epochs, StepsPerEpoch: steps, Progress: t.Progress, Callbacks: []callbacks.Callback{callbacks.Hooks{
		EpochEnd: func(ctx context.Context, run *callbacks.Run) error {
			err := k.measure(ctx)
			if k.stalled >= patience {
				run.Stop()
			}
			return err
		},
	}}})
	switch {
	case k.best != nil:
		err = cmp.Or(stepwise.Assign(twin.TrainableVariables(), k.best), err)
	case t.softens() && err == nil:
		err = t.fitHead(ctx, p) // few steps do not make up for the softening, and nothing was held out to show it
	}
	return err
}

func (t *tuning) compileOptions(steps int) keras.CompileOptions {
	rate := cmp.Or(t.LearningRate, t.defaultRate())
	warmup := math.Ceil(float64(steps) / 10)
	schedule := optimizers.CosineDecay{Initial: rate / (warmup + 1), WarmupTarget: &rate, WarmupSteps: warmup, Steps: max(float64(steps)-warmup, 1)}
	options := keras.CompileOptions{
		Optimizer: &optimizers.Adam{Common: optimizers.Common{GlobalClipNorm: 1}, LearningRate: schedule}, Loss: t.training.loss,
	}
	if t.training.problem == singleLabel {
		brier := func(classes, logits *tf.Tensor) *tf.Tensor {
			return classes.Reshape(-1).Cast(tf.Int32).OneHot(len(t.manifest.Labels), logits.DType()).Sub(nn.Softmax(logits, -1)).Square().Sum(-1)
		}
		options.Metrics = []metrics.Metric{&metrics.SparseCategoricalAccuracy{Name: "accuracy"}, &metrics.MeanMetricWrapper{Name: "brier", Of: losses.Func(brier)}}
	}
	return options
}

// defaultRate gives at most 1e-4 for all weights of MiniLM, and less than half of that for BERT.
func (t *tuning) defaultRate() float64 {
	switch t.Weights {
	case HeadWeights:
		return 1e-3
	case LoRAWeights:
		return 5e-4
	}
	weights := 0
	for _, v := range t.backbone.Variables() {
		if v.Name() != "embeddings" {
			weights += v.Shape().Size()
		}
	}
	rate := 1e-4 * min(math.Sqrt(11e6/float64(weights)), 1)
	if t.Task() == Embedding || t.Task() == Classification && !t.softens() {
		return min(rate, 4e-5) // it starts out good, and has more to forget than to learn
	}
	return rate
}

// A keeper measures the model on the held-out examples, and remembers its best weights.
type keeper struct {
	*tuning
	twin       *keras.Model
	validation *data.Dataset
	best       []*tf.Tensor

	// The epochs compete only with each other for patience, since they may take a few to beat the fitted head.
	bestEpoch float64
	stalled   int
}

func (k *keeper) measure(ctx context.Context) error {
	r := &k.result
	if k.validation == nil {
		r.Logs, r.Kept = append(r.Logs, map[string]float64{}), len(r.Logs)
		return nil
	}
	logs, err := k.twin.Evaluate(ctx, k.validation, keras.EvaluateOptions{})
	if err != nil {
		return err
	}
	r.Logs = append(r.Logs, logs)
	key := "loss"
	if k.training.problem == singleLabel {
		key = "brier"
	}
	if k.best == nil || logs[key] < r.Logs[r.Kept][key] {
		tensorlist.CloseAll(k.best)
		k.best, r.Kept = stepwise.Read(k.twin.TrainableVariables()), len(r.Logs)-1
	}
	if k.stalled++; len(r.Logs) <= 2 || logs[key] < k.bestEpoch {
		k.bestEpoch, k.stalled = logs[key], 0
	}
	var figures []string
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		figures = append(figures, fmt.Sprintf("%s %.4f", name, logs[name]))
	}
	k.say("On %d held-out examples: %s", r.HeldOut, strings.Join(figures, ", "))
	return tensorlist.FirstError(k.best)
}
