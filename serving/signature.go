package serving

import (
	"context"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/typed"
)

// A Signature is one signature of a served model, with the methods that a [saving.Signature]
// has. Each call goes to the version that its target selects at that time, under the manager's
// limits and with its batching. Give it to [typed.NewPredictor] to predict with structs.
type Signature struct {
	_ compat.Growable

	manager *Manager
	target  Target
	key     string
}

var _ typed.Versioned = (*Signature)(nil)

// Signature returns a signature of the target, or the default one if key is empty.
// It is an error if the target has no such signature now.
func (m *Manager) Signature(target Target, key string) (*Signature, error) {
	if target.Version != nil {
		target.Version = new(*target.Version)
	}
	s := &Signature{manager: m, target: target, key: key}
	if _, err := s.present(); err != nil {
		return nil, err
	}
	return s, nil
}

// present returns the signature of the version that the target selects, which may be unloaded at any time.
func (s *Signature) present() (typed.Signature, error) {
	if err := s.unmade(); err != nil {
		return nil, err
	}
	model, err := s.manager.model(s.target.Model)
	if err != nil {
		return nil, err
	}
	version, err := model.acquire(s.target)
	if err != nil {
		return nil, err
	}
	defer version.inFlight.Done()
	return wire.Find(version, s.key, nil)
}

func (s *Signature) unmade() error {
	if s == nil {
		return tf.Errorf(tf.InvalidArgument, "the signature is nil, or does not come from Manager.Signature")
	}
	return s.manager.unmade()
}

// Inputs describes the inputs of the present version, sorted by name. It returns nil if there is none.
func (s *Signature) Inputs() []tf.Spec {
	if present, err := s.present(); err == nil {
		return present.Inputs()
	}
	return nil
}

// OptionalInputs describes what the present version takes besides its Inputs, such as a text classifier's text_pair.
func (s *Signature) OptionalInputs() []tf.Spec {
	if present, err := s.present(); err == nil {
		return tensorlist.OptionalInputs(present)
	}
	return nil
}

// Outputs describes the outputs of the present version, sorted by name. It returns nil if there is none.
func (s *Signature) Outputs() []tf.Spec {
	if present, err := s.present(); err == nil {
		return present.Outputs()
	}
	return nil
}

// Predict is [Manager.Predict] on this signature.
func (s *Signature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	if err := s.unmade(); err != nil {
		return nil, err
	}
	return s.manager.Predict(ctx, s.target, s.key, inputs)
}

// Use is [Manager.Use], and lends the version's signature. It implements [typed.Versioned].
func (s *Signature) Use(ctx context.Context, use func(ctx context.Context, present typed.Signature) error) error {
	if err := s.unmade(); err != nil {
		return err
	}
	return s.manager.Use(ctx, s.target, func(ctx context.Context, v *Version) error {
		present, err := wire.Find(v, s.key, nil)
		if err != nil {
			return wire.WithCode(tf.InvalidArgument, err)
		}
		return use(ctx, lentSignature{present, v})
	})
}

// A lentSignature predicts through its version, which may batch the call.
type lentSignature struct {
	typed.Signature
	version *Version
}

func (s lentSignature) OptionalInputs() []tf.Spec { return tensorlist.OptionalInputs(s.Signature) }

func (s lentSignature) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	return s.version.Predict(ctx, wire.Key(s.Signature), inputs)
}
