package serving

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// Version is one loaded version of a model, as [Manager.Use] lends it.
type Version struct {
	model        *model
	number       int64
	label        [1]string // the number, as the value of a header
	folder       folder
	fingerprint  string // of the folder, when it was loaded
	generation   int    // the model's, when it was loaded
	published    bool
	removeFiles  func() // nil unless they are in a temporary folder
	partlyBroken bool   // some signature cannot run

	servable Servable
	rowRules *tensorjson.RowRules // nil unless the model asks for them
	batchers map[typed.Signature]*batcher
	inFlight sync.WaitGroup
	watched  atomic.Bool // some request has had a watch
	latency  atomic.Pointer[latencies]
}

// Name returns the name of the model.
func (v *Version) Name() string {
	if v.unmade() != nil {
		return ""
	}
	return v.model.name
}

// Number returns the number of the version.
func (v *Version) Number() int64 {
	if v == nil {
		return 0
	}
	return v.number
}

// Model returns the loaded model, which the manager will close. It is nil if a [Format] gave no SavedModel.
func (v *Version) Model() *saving.Model {
	if v == nil {
		return nil
	}
	return v.servable.Saved
}

// Signatures returns those that a [Format] gave, as [Servable.Signatures]. A plain SavedModel has its own in [Version.Model].
func (v *Version) Signatures() []typed.Signature {
	if v == nil {
		return nil
	}
	return slices.Clone(v.servable.Signatures)
}

// allSignatures lists the format's signatures and the SavedModel's.
func (v *Version) allSignatures() []typed.Signature {
	all := v.Signatures()
	for _, s := range v.servable.Saved.Signatures() {
		all = append(all, s)
	}
	return all
}

// brokenBy returns why a signature cannot run, or nil.
func brokenBy(s typed.Signature) error {
	if saved, ok := s.(*saving.Signature); ok {
		return saved.Err()
	}
	return nil
}

// Predict runs a signature, or the default one if signature is empty, as part of a
// batch if it can.
func (v *Version) Predict(ctx context.Context, signature string, inputs tf.Named) (tf.Named, error) {
	if err := v.unmade(); err != nil {
		return nil, err
	}
	s, err := wire.Find(v, signature, func() []string { return slices.Collect(maps.Keys(inputs)) })
	if err != nil {
		return nil, wire.WithCode(tf.InvalidArgument, err)
	}
	if w := v.watchOf(ctx); w != nil {
		return w.predict(ctx, v, s, inputs)
	}
	return v.predict(ctx, s, inputs, nil)
}

// predict marks started, which may be nil, when the request leaves the queue.
func (v *Version) predict(ctx context.Context, s typed.Signature, inputs tf.Named, started *instant) (tf.Named, error) {
	if b := v.batchers[s]; b != nil {
		if outputs, err := b.predict(ctx, inputs, started); outputs != nil || err != nil {
			return outputs, err
		}
	}
	started.mark()
	return v.run(ctx, s, inputs)
}

// run calls a signature on the model's own threads.
func (v *Version) run(ctx context.Context, s typed.Signature, inputs tf.Named) (tf.Named, error) {
	if _, remembersThem := s.(*saving.Signature); !remembersThem {
		ctx = runtime.WithTenant(ctx, v.model.tenant)
	}
	return s.Predict(ctx, inputs)
}

// outdated reports whether the version should be loaded again under its number.
// A signature may be broken for a file that was still to be copied.
func (v *Version) outdated(generation int) bool {
	return v.generation != generation || v.partlyBroken && v.folder.fingerprint() != v.fingerprint
}

func (v *Version) open(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	m, options := v.model, &v.model.manager.options
	if m.tenant == nil {
		if m.tenant, err = runtime.NewTenant(); err != nil {
			return err
		}
	}
	if v.folder.stored != nil {
		if err := v.fetch(ctx); err != nil {
			return err
		}
	}
	ctx = runtime.WithTenant(ctx, m.tenant)
	servable, err := v.folder.load(ctx, options.Formats, saving.LoadOptions{
		Tags: options.Tags, Name: v.folder.source.Path, Engine: options.Engine, Quantize: options.Quantize,
	})
	if err != nil {
		return err
	}
	v.servable = servable
	if v.rowRules, err = tensorjson.RowRulesOf(v.Model().Attachment); err != nil {
		return err
	}
	if err := v.checkSignatures(); err != nil {
		return err
	}
	if err := v.compile(ctx); err != nil {
		return err
	}
	if !options.NoWarmup {
		if err := v.warmUp(ctx); err != nil {
			return err
		}
	}
	v.addBatchers()
	return nil
}

// checkSignatures refuses a version that cannot answer, or that would fail calls
// which succeed now.
func (v *Version) checkSignatures() error {
	signatures := v.allSignatures()
	if len(signatures) == 0 {
		return wire.Errorf(tf.FailedPrecondition, "it has no signatures")
	}
	var broken []error
	for _, s := range signatures {
		if !reflect.ValueOf(s).Comparable() || s == nil {
			return wire.Errorf(tf.InvalidArgument, "its format gave the signature %T, which is nil or cannot be compared; give a pointer", s)
		}
		if err := brokenBy(s); err != nil {
			broken = append(broken, err)
		}
	}
	if v.partlyBroken = len(broken) > 0; len(broken) == len(signatures) {
		return fmt.Errorf("none of its signatures can run: %w", errors.Join(broken...))
	}
	served := v.model.versions // Only the holder of updating changes it.
	if len(served) == 0 {
		return nil
	}
	current := served[slices.Max(slices.Collect(maps.Keys(served)))]
	// Going back, or naming the version or a new folder, shows that a loss is meant.
	mayDrop := v.number < current.number || v.generation != current.generation || len(v.model.config.Policy.Specific) > 0
	if len(current.servable.Signatures) > 0 && len(v.servable.Signatures) == 0 && !mayDrop {
		return wire.Errorf(tf.FailedPrecondition, "it is a plain SavedModel, and version %d takes %v; %s",
			current.number, current.servable.Signatures[0].Inputs(), dropAdvice)
	}
	for _, working := range current.allSignatures() {
		key := wire.Key(working)
		switch s, missing := wire.Find(v, key, nil); {
		case brokenBy(working) != nil:
		case missing == nil && brokenBy(s) != nil:
			return fmt.Errorf("it breaks the signature %q of version %d: %w", key, current.number, brokenBy(s))
		case missing != nil && !mayDrop:
			return wire.Errorf(tf.FailedPrecondition, "it lacks the signature %q of version %d; %s", key, current.number, dropAdvice)
		}
	}
	return nil
}

const dropAdvice = "to serve it all the same, name it in a specific version policy"

// close waits for the version's requests, and frees it.
func (v *Version) close() {
	v.inFlight.Wait()
	var err error
	if v.servable.Close != nil {
		err = v.servable.Close()
	}
	if v.removeFiles != nil {
		v.removeFiles()
	}
	if err != nil {
		v.model.log.Warn("a version was not wholly freed", "version", v.number, "error", err)
	}
}
