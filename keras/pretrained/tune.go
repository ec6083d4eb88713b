package pretrained

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"

	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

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
