package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/nn"
)

// Weights says which of a model's weights are tuned.
type Weights string

// The choices of weights.
const (
	AllWeights Weights = "all"
	// HeadWeights leaves the backbone as it is. For a classifier it takes about as long as one prediction of the examples.
	HeadWeights Weights = "head"
	// LoRAWeights tunes the head, and a low-rank update of each dense layer of the backbone, which takes far less
	// memory. The model keeps these updates, and later tuning goes on with them.
	LoRAWeights Weights = "lora"
)

// TuneOptions are the settings of [Model.Tune].
type TuneOptions struct {
	_ compat.Growable

	Weights  Weights // AllWeights by default
	LoRARank int     // 8 by default

	// Epochs is the most passes over the examples: by default from 2 for many to 5 for few.
	Epochs    int
	BatchSize int // 32 by default, and fewer for long texts
	// LearningRate is the peak, between a warm-up and a decay to 0. The default suits the Weights and the model's size.
	LearningRate float64
	Seed         int64

	// ValidationSplit is the share of the examples that is held out. By default it is a
	// tenth, but at most 500, and none of fewer than 200. Validation is used instead if it is set.
	ValidationSplit *float64
	Validation      *Examples

	// Progress is as in keras.FitOptions.
	Progress io.Writer
}

// A TuneResult says how far tuning went.
type TuneResult struct {
	// HeldOut is the number of examples that the logs are of.
	HeldOut int
	// Logs has "loss", and for Labels "accuracy" and "brier": first from before the epochs, and then from after each.
	// Its maps are empty if nothing was held out.
	Logs []map[string]float64
	// Kept is the index of the logs whose weights the model has.
	Kept int
}

// Tune trains the model on examples, with defaults that suit most data. For full control, use Fit of [Model.Keras] on a [Model.Dataset].
//
// A classifier's new head is first fitted to the backbone's outputs, which are computed once. Then come the epochs. They end early
// after two that gain nothing on the held-out examples, and the best weights are kept, even if ctx ends. The measure is the Brier score for
// Labels, which unlike the loss does not let a few confident mistakes outweigh a better accuracy.
//
// Layers that are Frozen stay so. Nothing else may use the model meanwhile.
func (m *Model) Tune(ctx context.Context, examples Examples, options TuneOptions) (TuneResult, error) {
	if err := m.trainable(); err != nil {
		return TuneResult{}, err
	}
	if err := cmp.Or(options.check(), examples.check(m.Task())); err != nil {
		return TuneResult{}, err
	}
	t := &tuning{Model: m, TuneOptions: options}
	t.Weights = cmp.Or(t.Weights, AllWeights)
	if t.Progress == nil {
		t.Progress = os.Stderr
	}
	defer t.thaw()
	err := t.run(ctx, examples)
	return t.result, err
}

func (o TuneOptions) check() error {
	switch {
	case !slices.Contains([]Weights{"", AllWeights, HeadWeights, LoRAWeights}, o.Weights):
		return invalid("Weights must be %s, %s or %s, got %.100q", AllWeights, HeadWeights, LoRAWeights, o.Weights)
	case o.LoRARank != 0 && o.Weights != LoRAWeights:
		return invalid("LoRARank needs the Weights %s", LoRAWeights)
	case min(o.LoRARank, o.Epochs, o.BatchSize) < 0 || !(o.LearningRate >= 0):
		return invalid("LoRARank, Epochs, BatchSize and LearningRate must not be negative, got %d, %d, %d and %v", o.LoRARank, o.Epochs, o.BatchSize, o.LearningRate)
	case o.ValidationSplit != nil && o.Validation != nil:
		return invalid("Validation and ValidationSplit cannot both be set")
	case o.ValidationSplit != nil && !(*o.ValidationSplit >= 0 && *o.ValidationSplit < 1):
		return invalid("ValidationSplit must be from 0 to below 1, got %v", *o.ValidationSplit)
	}
	return nil
}

// tuning is one call of Tune.
type tuning struct {
	*Model
	TuneOptions

	training, heldOut *trainingSet // heldOut may be nil
	features          *tf.Tensor   // of the training set, if the head was fitted to them
	steadiness        float32      // of the features
	frozen            []*layers.Base
	result            TuneResult
}

func (t *tuning) say(format string, args ...any) {
	_, _ = fmt.Fprintf(t.Progress, format+"\n", args...) // progress is not worth failing for
}

func (t *tuning) run(ctx context.Context, examples Examples) error {
	all, err := t.trainingSetOf(ctx, examples)
	if err != nil {
		return err
	}
	if err := t.holdOut(ctx, all, examples); err != nil {
		return err
	}
	if err := t.chooseWeights(); err != nil {
		return err
	}
	t.manifest.Problem, t.manifest.Columns = all.problem, maps.Clone(examples.Columns)
	if err := attachManifest(t.whole, t.manifest); err != nil {
		return err
	}
	p, probes := t.probe()
	if probes = probes && (t.untrained || t.Weights == HeadWeights); probes {
		defer func() { _ = t.features.Close() }()
		if err := t.fitHead(ctx, p); err != nil {
			return err
		}
	}
	t.untrained = false
	return t.fitEpochs(ctx, !probes || t.Weights != HeadWeights)
}

const (
	leastHeldOut = 20
	mostHeldOut  = 500
)

func (t *tuning) holdOut(ctx context.Context, all *trainingSet, examples Examples) (err error) {
	t.training = all
	held := t.Validation
	if held == nil {
		count := min(examples.len()/10, mostHeldOut)
		if t.ValidationSplit != nil {
			count = int(math.Ceil(*t.ValidationSplit * float64(examples.len())))
		} else if count < leastHeldOut {
			return nil
		}
		kept, out := split(examples, count, t.Seed)
		if len(out) == 0 {
			return nil
		}
		if t.training, err = t.trainingSetOf(ctx, examples.pick(kept)); err != nil {
			return err
		}
		held = new(examples.pick(out))
	}
	if t.heldOut, err = t.trainingSetOf(ctx, *held); err != nil {
		return fmt.Errorf("the examples for validation: %w", err)
	}
	t.training.loss, t.training.problem, t.result.HeldOut = all.loss, all.problem, held.len()
	return nil
}

// split holds out up to count examples at random, and at most half of those with one label.
func split(e Examples, count int, seed int64) (kept, out []int) {
	labelOf := func(i int) string {
		if e.Labels == nil {
			return ""
		}
		return e.Labels[i]
	}
	spare := map[string]int{}
	for i := range e.len() {
		spare[labelOf(i)]++
	}
	for _, i := range rand.New(rand.NewPCG(uint64(seed), 1)).Perm(e.len()) {
		if len(out) < count && spare[labelOf(i)] >= 2 {
			out = append(out, i)
			spare[labelOf(i)] -= 2
		} else {
			kept = append(kept, i)
		}
	}
	return kept, out
}

const defaultLoRARank = 8

// chooseWeights freezes the rest, until thaw.
func (t *tuning) chooseWeights() error {
	var adapted []string
	for _, layer := range t.backbone.Layers() {
		dense, isDense := layer.(*layers.Dense)
		_, normalizesBatches := layer.(*layers.BatchNormalization) // a few small batches would spoil its statistics
		switch base := layers.BaseOf(layer); {
		case base.Frozen:
		case t.Weights == LoRAWeights && isDense:
			if dense.LoRARank == 0 {
				adapted = append(adapted, base.Name)
			}
		case t.Weights != AllWeights || normalizesBatches:
			base.Frozen, t.frozen = true, append(t.frozen, base)
		}
	}
	if len(adapted) > 0 {
		rank := cmp.Or(t.LoRARank, defaultLoRARank)
		if err := layers.EnableLoRA(t.whole, layers.LoRAOptions{Rank: rank, Alpha: 2 * float64(rank), Targets: adapted, Seed: &t.Seed}); err != nil {
			return err
		}
	}
	switch {
	case t.Weights == LoRAWeights && len(t.backbone.TrainableVariables()) == 0:
		return invalid("the backbone has no dense layer for LoRA to tune")
	case len(t.whole.TrainableVariables()) == 0:
		return invalid("the model has no weights to tune among %q", t.Weights)
	}
	return nil
}

func (t *tuning) thaw() {
	for _, base := range t.frozen {
		base.Frozen = false
	}
}

func (t *tuning) fitHead(ctx context.Context, p probe) error {
	t.say("Fitting the head to %d examples", len(t.training.sizes()))
	rows, err := t.training.run(ctx, true)
	if err != nil {
		return err
	}
	_ = t.features.Close()
	t.features = matrix(rows, len(rows[0]))
	if t.steadiness, err = steadiness(t.features); err != nil {
		return err
	}
	if t.untrained {
		if err := p.passFeatures(t.features); err != nil {
			return err
		}
	}
	return p.fit(ctx, t.features, t.training, t.Seed)
}

func (t *tuning) softens() bool { return t.features != nil && t.steadiness < 1 }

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
