package pretrained

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A Task is what a model's head does.
type Task string

// The tasks.
const (
	// Embedding gives a vector for each input. A model that was published with no head, or one for pretraining, has this task.
	Embedding Task = "embedding"
	// Classification gives a logit for each label. A reranker is a classifier of pairs, mostly with one label.
	Classification Task = "classification"
	// TokenClassification gives a logit for each token and label, from which come entities.
	TokenClassification Task = "token-classification"
	// QuestionAnswering gives two logits for each token: that an answer starts there, and that it ends there.
	QuestionAnswering Task = "question-answering"
)

var tasks = []Task{Embedding, Classification, TokenClassification, QuestionAnswering}

// output is the name of the network's output.
func (t Task) output() string {
	if t == Embedding {
		return embeddingOutput
	}
	return logitsOutput
}

// A Model is a network with all that it takes to use it on text or images. It is safe for concurrent use.
type Model struct {
	manifest *manifest
	modality modality

	// Either whole, which is backbone, a pooling and head, or saved is set.
	whole, backbone, head *keras.Model
	saved                 *saving.Signature

	untrained bool // it has a new head

	holder  attachmentHolder
	release func() error // nil if the caller owns the network
}

// inputs are what a caller gives. A model takes one kind.
type inputs struct {
	texts, pairs []string // pairs is nil, or as long as texts
	prompt       *string  // nil for the model's default

	images     [][]byte // encoded
	imageFiles []string
}

// A modality is the kind of data that a model takes.
type modality interface {
	// specs describes the inputs of the model's signature.
	specs() (required, optional []tf.Spec)
	// example is one input, for which to compile.
	example() inputs
	prepare(ctx context.Context, in inputs) (samples, error)
}

// samples are inputs that are ready for the network.
type samples interface {
	// sizes has a number for each sample. Those of like size make a good batch.
	sizes() []int
	// batch returns the network's inputs for some samples. They are the caller's.
	batch(ctx context.Context, chosen []int) ([]*tf.Tensor, error)
	// run returns each sample's output, or with noHead what the head would get.
	run(ctx context.Context, noHead bool) ([][]float32, error)
	// compile readies LiteRT for a run.
	compile(ctx context.Context) (saving.Placement, error)
}

// Task returns what the model does.
func (m *Model) Task() Task {
	if m.unmade() != nil {
		return ""
	}
	return m.manifest.Task
}

// Labels returns the names of the classes, in the order of the logits.
func (m *Model) Labels() []string {
	if m.unmade() != nil {
		return nil
	}
	return slices.Clone(m.manifest.Labels)
}

// Columns returns the names that a table had for the inputs and the label, under the keys
// "text", "text_pair" and "label", if the model was trained on one.
func (m *Model) Columns() map[string]string {
	if m.unmade() != nil {
		return nil
	}
	return maps.Clone(m.manifest.Columns)
}

// Keras returns the network, to compile, fit, export or build on. It is nil for a SavedModel.
//
// For text, its inputs are "input_ids", "attention_mask" and, where the family has them, "token_type_ids".
// Its output is "embedding" or "logits". It is closed with the model.
func (m *Model) Keras() *keras.Model {
	if m == nil {
		return nil
	}
	return m.whole
}

// Backbone returns the part of the network before the pooling and the head. Set its Frozen
// before Compile to train the head alone. It is nil for a SavedModel.
func (m *Model) Backbone() *keras.Model {
	if m == nil {
		return nil
	}
	return m.backbone
}

// Close frees a model that was loaded. It leaves open what [FromKeras] or [FromSavedModel] was given.
func (m *Model) Close() error {
	if err := m.unmade(); err != nil || m.release == nil {
		return err
	}
	return m.release()
}

func (m *Model) unmade() error {
	if m == nil || m.manifest == nil {
		return invalid("the model is nil, or was not made by Load, FromKeras or FromSavedModel")
	}
	return nil
}

// does refuses a call that is for another task.
func (m *Model) does(task Task) error {
	if err := m.unmade(); err != nil || m.manifest.Task == task {
		return err
	}
	return tf.Errorf(tf.FailedPrecondition, "the model's task is %s, and this needs %s", m.manifest.Task, task)
}

// trainable refuses a model that has no layers.
func (m *Model) trainable() error {
	if err := m.unmade(); err != nil || m.whole != nil {
		return err
	}
	return tf.Errorf(tf.FailedPrecondition, "the model was loaded from a SavedModel, which only predicts; load its folder or its .keras file")
}

// run returns the network's output for each input.
func (m *Model) run(ctx context.Context, task Task, in inputs) ([][]float32, error) {
	if err := m.does(task); err != nil {
		return nil, err
	}
	prepared, err := m.modality.prepare(ctx, in)
	if err != nil {
		return nil, err
	}
	outputs, err := prepared.run(ctx, false)
	if want := len(m.manifest.Labels); err == nil && task == Classification && len(outputs) > 0 && len(outputs[0]) != want {
		return nil, tf.Errorf(tf.DataLoss, "the model has %d labels, and its network gives %d logits", want, len(outputs[0]))
	}
	return outputs, err
}

// predictBatch runs a Keras model that has one output on all rows at once.
func predictBatch(ctx context.Context, m *keras.Model, inputs ...*tf.Tensor) (*tf.Tensor, error) {
	outputs, err := m.PredictDataset(ctx, data.FromTensors(inputs...), keras.PredictOptions{BatchSize: inputs[0].Shape().Dim(0)})
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

// ErrNotPretrained is matched by the error for a Keras model or a SavedModel that did not come from this package.
var ErrNotPretrained = fmt.Errorf("%w: it is not a pretrained model", tf.InvalidArgument)
