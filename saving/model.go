package saving

import (
	"context"
	"slices"

	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// DefaultSignature is the key of the signature that callers get when they name none.
const DefaultSignature = "serving_default"

// A Model is a loaded SavedModel, frozen graph or .tflite file.
type Model struct {
	*lifetime
	signatures []*Signature
	objects    *objectLoader // Nil if the model runs in a session.
	session    *Session
	isTFLite   bool // It then has neither.

	attachments attachments.Files
	objectsHolder
}

// Signatures returns the model's signatures, sorted by key.
func (m *Model) Signatures() []*Signature {
	if m == nil {
		return nil
	}
	return slices.Clone(m.signatures)
}

// Signature returns the signature with this key. The empty key stands for
// [DefaultSignature] or, without that, for the only signature.
func (m *Model) Signature(key string) (*Signature, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	if key == "" && len(m.signatures) == 1 {
		return m.signatures[0], nil
	}
	if key == "" {
		key = DefaultSignature
	}
	for _, sig := range m.signatures {
		if sig.key == key {
			return sig, nil
		}
	}
	keys := xslices.Map(m.signatures, (*Signature).Key)
	if len(keys) == 0 && len(m.Functions()) > 0 {
		return nil, tf.Errorf(tf.NotFound, "the model has no signatures; Model.Function gives its functions %s", listOf(m.Functions()))
	}
	return nil, tf.Errorf(tf.NotFound, "the model has no signature %q; it has %s", key, listOf(keys))
}

// Predict is [Signature.Predict] on the default signature.
func (m *Model) Predict(ctx context.Context, inputs tf.Named) (tf.Named, error) {
	sig, err := m.Signature("")
	if err != nil {
		return nil, err
	}
	return sig.Predict(ctx, inputs)
}

// Variables returns the live variables of a TensorFlow 2 model, trainable or
// not: those that its functions use, and those of its root object. Others, like
// an optimizer's state, can be read with [OpenCheckpoint]. A model that runs in
// a session has none.
func (m *Model) Variables() []*tf.Variable {
	if m == nil || m.objects == nil {
		return nil
	}
	return slices.Clone(m.objects.ordered)
}

// MoveTo waits for running calls, and puts the model's variables on a device, such
// as "GPU:1". Signatures then run there. Without it a model is on the first GPU if
// there is one. Traces and tapes must not be using the variables meanwhile.
func (m *Model) MoveTo(device string) error {
	if err := m.unmade(); err != nil {
		return err
	}
	if m.isTFLite {
		return tf.Errorf(tf.Unimplemented, "a .tflite model runs on the CPU, in LiteRT, and cannot be moved")
	}
	if m.session != nil {
		return tf.Errorf(tf.Unimplemented, "the model runs in a session, which places its own ops: choose its GPU with tf.Options.VisibleGPUs")
	}
	device, err := runtime.DeviceOrDefault(device)
	if err != nil {
		return err
	}
	m.calls.Lock()
	defer m.calls.Unlock()
	for _, v := range m.Variables() {
		if err := v.MoveTo(device); err != nil {
			return err
		}
	}
	m.device = device
	return nil
}

// Session returns the session that runs the model. A TensorFlow 2 model has one
// only if it was loaded with [LoadOptions].Session. Closing either closes both.
func (m *Model) Session() (*Session, error) {
	if err := m.unmade(); err != nil {
		return nil, err
	}
	if m.isTFLite {
		return nil, tf.Errorf(tf.FailedPrecondition, "a .tflite model runs in LiteRT, and has no session")
	}
	if m.session == nil {
		return nil, tf.Errorf(tf.FailedPrecondition, "the model runs without a session; load it with LoadOptions.Session to get one")
	}
	return m.session, nil
}

// Close waits for running calls, and frees the model with its variables, tables
// and functions. Later calls fail. It may be called again.
func (m *Model) Close() error {
	if err := m.unmade(); err != nil {
		return err
	}
	m.close()
	return nil
}
