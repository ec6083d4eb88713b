package pretrained

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving/safetensors"
	"github.com/tfgopher/tfgopher/tf"
)

// SaveOptions are the settings of [Model.SaveWith]. They apply to a folder only.
type SaveOptions struct {
	_ compat.Growable

	// FloatType is tf.Float32 by default. tf.Float16 and tf.BFloat16 halve the size.
	FloatType tf.DType
	// ShardBytes splits the weights among files of about this size. By default there is one.
	ShardBytes int64
}

// Save writes the model as a folder that transformers loads, and sentence-transformers too if it came from
// there. If the path ends in .keras it writes such a file. [Load] reads both.
//
// The weights are those of one step, even while the model trains, with any LoRA merged in. What was at the path is replaced
// at once or not at all, and a folder that holds anything but a model is refused.
func (m *Model) Save(ctx context.Context, path string) error {
	return m.SaveWith(ctx, path, SaveOptions{})
}

// SaveWith is like Save, with options.
func (m *Model) SaveWith(ctx context.Context, path string, options SaveOptions) error {
	if err := m.CheckSave(path); err != nil {
		return err
	}
	if strings.HasSuffix(path, ".keras") {
		if options.FloatType != 0 || options.ShardBytes != 0 {
			return invalid("save %s: FloatType and ShardBytes are for a folder", path)
		}
		return m.whole.Save(ctx, path)
	}
	options.FloatType = cmp.Or(options.FloatType, tf.Float32)
	err := atomicfs.WriteDir(path, func(dir string) error {
		return cmp.Or(m.writeFiles(dir, options.FloatType), m.writeWeights(ctx, dir, options), ctx.Err())
	})
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

// CheckSave returns the error that Save would give for a path that cannot be written. It writes
// nothing: call it before a long training.
func (m *Model) CheckSave(path string) error {
	if err := m.trainable(); err != nil {
		return err
	}
	if hub.IsName(path) {
		return invalid("save %s: nothing is ever uploaded; choose a folder", path)
	}
	if strings.HasSuffix(path, ".keras") {
		return m.whole.CheckSave(path)
	}
	if err := m.checkReplaceable(path); err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	return nil
}

// Export writes the network as a SavedModel. For text it takes token ids, and carries the tokenizer,
// so that [Load] and the server take text again.
func (m *Model) Export(ctx context.Context, dir string) error {
	if err := m.trainable(); err != nil {
		return err
	}
	return m.whole.Export(ctx, dir)
}

// modelFile matches what Save may have written of some model.
var modelFile = regexp.MustCompile(`^(\d+_\w+/)?(config\.json|model[-\w]*\.safetensors(\.index\.json)?)$|^(\.DS_Store|` +
	`(tokenizer|\w+_config|config_sentence_transformers|special_tokens_map|added_tokens|modules|vocab)\.json|(vocab|merges)\.txt)$`)

func (m *Model) checkReplaceable(dir string) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return atomicfs.CheckFile(dir)
	}
	ofModel, ours := exists(dir, configFile) && (exists(dir, weightsFile) || exists(dir, weightsFile+".index.json")), m.holder.AttachmentNames()
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !ofModel || !entry.Type().IsRegular() || !modelFile.MatchString(name) && !slices.Contains(ours, filesAttachments+name) {
			return tf.Errorf(tf.AlreadyExists, "the folder holds %q, which is no part of a saved model and would be lost; choose a new or empty folder", name)
		}
		return nil
	})
}

func (m *Model) writeFiles(dir string, floats tf.DType) (err error) {
	files := attachedFiles(m.holder)
	changes := map[string]config.Dict{configFile: m.manifest.configChanges(floats)}
	if text := m.manifest.Text; text != nil {
		changes[tokenizerConfigFile] = config.Dict{"model_max_length": text.MaxTokens}
		if files[transformerFile] != nil {
			changes[transformerFile] = config.Dict{"max_seq_length": text.MaxTokens}
		}
	}
	for name, changed := range changes {
		if files[name], err = withSettings(name, files[name], changed); err != nil {
			return err
		}
	}
	for name, content := range files {
		file := filepath.Join(dir, name) // an attachment's name cannot leave a folder
		if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, content, 0o666)); err != nil {
			return err
		}
	}
	return nil
}

// configChanges are what config.json must say in place of what it was published with.
func (m *manifest) configChanges(floats tf.DType) config.Dict {
	changes := config.Dict{columnsKey: nil, "problem_type": nil}
	if m.Columns != nil {
		changes[columnsKey] = m.Columns
	}
	maps.Copy(changes, m.Config)
	if m.Problem != "" {
		changes["problem_type"] = m.Problem
	}
	if m.Architecture == "" {
		return changes
	}
	maps.Copy(changes, config.Dict{
		"architectures": []string{m.Architecture}, "dtype": floats.String(),
		"torch_dtype": nil, "num_labels": nil, "_num_labels": nil, "id2label": nil, "label2id": nil,
	})
	if m.Labels != nil {
		names, numbers := map[string]string{}, map[string]int{}
		for i, label := range m.Labels {
			names[strconv.Itoa(i)], numbers[label] = label, i
		}
		changes["id2label"], changes["label2id"] = names, numbers
	}
	return changes
}

func (m *Model) writeWeights(ctx context.Context, dir string, options SaveOptions) error {
	merged, err := layers.MergedWeights(m.whole)
	if err != nil {
		return err
	}
	defer tensorlist.CloseAll(slices.Collect(maps.Values(merged)))
	values := tf.Named{}
	for path, v := range m.whole.VariablesByPath() {
		values[path] = merged[v]
	}
	specs, bindings := map[string][]tf.Spec{}, map[[2]string]binding{}
	for _, b := range m.manifest.Weights {
		dtype, err := tf.ParseDType(cmp.Or(b.Spare, "float32"))
		if err != nil || !fs.ValidPath(b.File) || path.Base(b.File) != weightsFile {
			return tf.Errorf(tf.DataLoss, "%s has a bad entry for the weight %.200q", manifestAttachment, b.Name)
		}
		specs[b.File], bindings[[2]string{b.File, b.Name}] = append(specs[b.File], tf.Spec{Name: b.Name, DType: dtype, Shape: b.Shape}), b
	}
	settings := safetensors.WriteOptions{Metadata: map[string]string{"format": "pt"}, FloatType: options.FloatType, ShardBytes: options.ShardBytes}
	for file, list := range specs {
		produce := func(name string) *tf.Tensor { return m.stored(bindings[[2]string{file, name}], values) }
		if err := safetensors.WriteFunc(ctx, filepath.Join(dir, file), list, produce, settings); err != nil {
			return err
		}
	}
	return nil
}

// stored is the inverse of checkpoint.read.
func (m *Model) stored(b binding, values tf.Named) *tf.Tensor {
	if b.Spare != "" {
		dtype, _ := tf.ParseDType(b.Spare) // the caller has checked it
		content, _ := m.holder.Attachment(spareAttachments + b.Name)
		return tf.FromBytes(dtype, content, b.Shape...)
	}
	value := values[b.Path]
	if value == nil {
		return tf.Failed(tf.Errorf(tf.DataLoss, "the network has no variable %.200q for the weight %.200q", b.Path, b.Name))
	}
	var axes []int
	if b.Axes != nil {
		axes = inverse(b.Axes)
	}
	return rearrange(value, axes, tf.Spec{DType: tf.Float32, Shape: b.Shape})
}
