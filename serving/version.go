package serving

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// Version is one loaded version of a model, as [Manager.Use] lends it.
type Version struct {
	model        *model
	number       int64
	folder       folder
	fingerprint  string // of the folder, when it was loaded
	generation   int    // the model's, when it was loaded
	tempDir      string // that holds it, if it was published
	partlyBroken bool   // some signature cannot run

	saved    *saving.Model
	rowRules *tensorjson.RowRules // nil unless the model asks for them
	batchers map[*saving.Signature]*batcher
	inFlight sync.WaitGroup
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

// Model returns the loaded model, which the manager will close.
func (v *Version) Model() *saving.Model {
	if v == nil {
		return nil
	}
	return v.saved
}

// Predict runs a signature, or the default one if signature is empty, as part of a
// batch if it can.
func (v *Version) Predict(ctx context.Context, signature string, inputs tf.Named) (tf.Named, error) {
	if err := v.unmade(); err != nil {
		return nil, err
	}
	s, err := v.saved.Signature(signature)
	if err != nil {
		return nil, wire.WithCode(tf.InvalidArgument, err)
	}
	if b := v.batchers[s]; b != nil {
		return b.predict(ctx, inputs)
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
	v.saved, err = v.folder.load(runtime.WithTenant(ctx, m.tenant), saving.LoadOptions{
		Tags: options.Tags, Name: v.folder.name, Engine: options.Engine, Quantize: options.Quantize,
	})
	if err != nil {
		return err
	}
	if v.rowRules, err = tensorjson.RowRulesOf(v.saved.Attachment); err != nil {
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
	v.batchers = map[*saving.Signature]*batcher{}
	for _, s := range v.saved.Signatures() {
		if s.Err() != nil {
			m.log.Warn("a signature cannot run", "version", v.number, "signature", s.Key(), "error", s.Err())
		} else if options.Batching != nil {
			v.addBatcher(s, *options.Batching)
		}
	}
	return nil
}

// checkSignatures refuses a version that cannot answer, or that would fail calls
// which succeed now.
func (v *Version) checkSignatures() error {
	signatures := v.saved.Signatures()
	if len(signatures) == 0 {
		return wire.Errorf(tf.FailedPrecondition, "it has no signatures")
	}
	var broken []error
	for _, s := range signatures {
		if err := s.Err(); err != nil {
			broken = append(broken, err)
		}
	}
	if v.partlyBroken = len(broken) > 0; len(broken) == len(signatures) {
		return fmt.Errorf("none of its signatures can run: %w", errors.Join(broken...))
	}
	current := v.model.latest // Only the holder of updating changes it.
	if current == nil {
		return nil
	}
	// Going back, or naming the version or a new folder, shows that a loss is meant.
	mayDrop := v.number < current.number || v.generation != current.generation || len(v.model.config.Policy.Specific) > 0
	for _, working := range current.saved.Signatures() {
		switch s, missing := v.saved.Signature(working.Key()); {
		case working.Err() != nil:
		case missing == nil && s.Err() != nil:
			return fmt.Errorf("it breaks the signature %q of version %d: %w", working.Key(), current.number, s.Err())
		case missing != nil && !mayDrop:
			return wire.Errorf(tf.FailedPrecondition,
				"it lacks the signature %q of version %d; to serve it all the same, name it in a specific version policy",
				working.Key(), current.number)
		}
	}
	return nil
}

// close waits for the version's requests, and frees it.
func (v *Version) close() {
	v.inFlight.Wait()
	var err error
	if v.saved != nil {
		err = v.saved.Close()
	}
	if err = errors.Join(err, os.RemoveAll(v.tempDir)); err != nil {
		v.model.log.Warn("a version was not wholly freed", "version", v.number, "error", err)
	}
}
