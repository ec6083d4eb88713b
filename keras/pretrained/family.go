package pretrained

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// A family is one architecture. Its file has a struct for its config, and a function that
// applies its layers under the names of their weights, which serve for reading and for writing.
type family struct {
	// class begins the names of its classes in transformers, as "Bert" does. It is empty for another library.
	class string
	// prefix begins the names of the backbone's weights in a model that has a head.
	prefix string
	// heads has the rest of the class's name for each task but Embedding.
	heads map[Task]string

	// design reads the config and the other small files. Its result is called once the weights are open.
	design func(b *builder) (design, error)
}

// A design is a network in three steps: backbone, pool and head.
type design struct {
	// inputs have shapes without the batch axis. The backbone takes the first backboneInputs of them, or all.
	inputs         []tf.Spec
	backboneInputs int

	backbone func(inputs []*tf.Tensor) *tf.Tensor
	// pool has no weights. It may be nil.
	pool func(features *tf.Tensor, inputs []*tf.Tensor) *tf.Tensor
	// head gives the embedding or the logits. It may be nil.
	head func(pooled *tf.Tensor) *tf.Tensor

	// spare names tensors that the network has no use for, but that Python would miss in a saved folder.
	spare []string
}

// families are by model_type.
var families = map[string]family{
	"bert":        bert,
	"camembert":   camembert,
	"distilbert":  distilbert,
	"mpnet":       mpnet,
	"roberta":     roberta,
	"xlm-roberta": xlmRoberta,

	"dinov2":                dinov2,
	"dinov2_with_registers": dinov2WithRegisters,
	"resnet":                resNet,
	timmType:                timm,
	"vit":                   vit,
}

func familyOf(modelType string, settings config.Dict) (family, error) {
	f, known := families[modelType]
	switch {
	case settings["auto_map"] != nil:
		return f, tf.Errorf(tf.Unimplemented, `%s: setting "auto_map" asks for the repository's own code, which is never run`, configFile)
	case !known:
		return f, tf.Errorf(tf.Unimplemented, "%s: the model_type %.100q is not implemented; the types are %s",
			configFile, modelType, strings.Join(slices.Sorted(maps.Keys(families)), ", "))
	}
	return f, nil
}

// headless are the classes whose heads, if any, served only for pretraining.
var headless = []string{"Model", "ForMaskedLM", "ForPreTraining", "ForMaskedImageModeling", "Backbone"}

// taskOf returns the task of a class, or "" if it is unknown. Publishers mix up related families, so only its end counts.
func (f family) taskOf(class string) Task {
	for task, suffix := range f.heads {
		if strings.HasSuffix(class, suffix) {
			return task
		}
	}
	isOf := func(suffix string) bool {
		stem, ok := strings.CutSuffix(class, suffix)
		return ok && strings.HasSuffix(stem, f.class)
	}
	if class == "" || slices.ContainsFunc(headless, isOf) {
		return Embedding
	}
	return ""
}

// chooseTask keeps the published head, unless the options ask for another task or other labels.
func (b *builder) chooseTask(common commonConfig) error {
	class, o, m := cmp.Or(common.Architectures...), b.options, b.manifest
	published := b.family.taskOf(class)
	labels, err := common.labels()
	if err != nil {
		return err
	}
	if m.Task = cmp.Or(o.Task, published); o.Task == "" && o.Labels != nil && published != TokenClassification {
		m.Task = Classification
	}
	labelled := m.Task == Classification || m.Task == TokenClassification
	switch {
	case m.Task == "":
		return tf.Errorf(tf.Unimplemented, "%s: the architecture %.100q is not implemented; choose a task, to use it without its head", configFile, class)
	case m.Task != Embedding && b.family.heads[m.Task] == "":
		return invalid("a model of the type %s cannot have the task %.100q", common.ModelType, m.Task)
	case labelled && m.Task != published && o.Labels == nil:
		return invalid("the model has no head for %s: give Labels for a new one", m.Task)
	case !labelled && o.Labels != nil:
		return invalid("the task %s takes no Labels", m.Task)
	}
	if b.family.class != "" {
		m.Architecture = b.family.class + cmp.Or(b.family.heads[m.Task], "Model")
	}
	b.newHead = m.Task != published || o.Labels != nil && !sameSet(o.Labels, labels)
	if b.newHead {
		labels, common.Problem, m.Columns = slices.Clone(o.Labels), "", nil
	}
	if labelled {
		m.Labels, m.Problem = labels, common.Problem
	}
	return nil
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
