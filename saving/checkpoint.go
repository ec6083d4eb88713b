package saving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/saving/internal/bundle"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const (
	objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH"
	valueAttribute = "VARIABLE_VALUE"
	valueSuffix    = "/.ATTRIBUTES/" + valueAttribute
	stateFile      = "checkpoint" // Names the newest checkpoint of its folder.
)

// A Checkpoint reads stored variables by name. It holds no file open.
type Checkpoint struct {
	_ compat.Growable

	prefix  string
	index   *bundle.Index
	objects *tfpb.TrackableObjectGraph // Empty in a TensorFlow 1 checkpoint.
}

// OpenCheckpoint opens a checkpoint of TensorFlow 1 or 2. The path is one of:
//
//   - a folder from [WriteCheckpoint] or Python's CheckpointManager, whose newest checkpoint is taken;
//   - a SavedModel's folder;
//   - a checkpoint's .index file, or the prefix that its files share.
func OpenCheckpoint(ctx context.Context, path string) (*Checkpoint, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	prefix, err := checkpointPrefix(path)
	if err != nil {
		return nil, err
	}
	return openCheckpoint(prefix)
}

func checkpointPrefix(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return strings.TrimSuffix(path, ".index"), nil
	}
	statePath := filepath.Join(path, stateFile)
	text, err := os.ReadFile(statePath)
	if errors.Is(err, fs.ErrNotExist) && modelFile(path) != "" {
		return variablesPrefix(path), nil
	}
	var state tfpb.CheckpointState
	if err == nil {
		err = parseText(text, &state)
	}
	if err == nil && state.ModelCheckpointPath == "" {
		err = errors.New("it names no checkpoint")
	}
	named := strings.ReplaceAll(state.ModelCheckpointPath, `\`, "/")
	prefix := filepath.Join(path, named)
	if _, err := os.Stat(prefix + ".index"); err != nil || !filepath.IsLocal(named) {
		prefix = filepath.Join(path, filepath.Base(named)) // It is a path of the machine that wrote it.
	}
	return prefix, filecheck.ExplainPath(statePath, "a list of checkpoints", err)
}

func openCheckpoint(prefix string) (*Checkpoint, error) {
	index, err := bundle.Open(prefix)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{prefix: prefix, index: index, objects: &tfpb.TrackableObjectGraph{}}
	if !c.has(objectGraphKey) {
		return c, nil
	}
	stored, err := c.read(objectGraphKey)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	data, err := tf.Value[string](stored)
	if err == nil {
		err = proto.Unmarshal([]byte(data), c.objects)
	}
	if err != nil {
		return nil, index.Explain(objectGraphKey, err)
	}
	return c, nil
}

// Specs lists the stored variables, sorted by name. In a checkpoint of
// TensorFlow 2 a name is the path from the root object, such as "model/dense/kernel".
func (c *Checkpoint) Specs() []tf.Spec {
	if c.unmade() != nil {
		return nil
	}
	var specs []tf.Spec
	for key, entry := range c.index.Entries {
		if key != objectGraphKey {
			specs = append(specs, tf.Spec{Name: strings.TrimSuffix(key, valueSuffix), DType: tf.DType(entry.DType), Shape: slices.Clone(entry.Shape)})
		}
	}
	return sortedByName(specs)
}

// Read returns a stored value. The name is one from [Checkpoint.Specs], a key
// as Python's tf.train.list_variables shows it, or the name that the variable
// had in Python, if no other had it too.
func (c *Checkpoint) Read(ctx context.Context, name string) (*tf.Tensor, error) {
	if err := cmp.Or(c.unmade(), ctx.Err()); err != nil {
		return nil, err
	}
	key, err := c.key(name)
	if err != nil {
		return nil, err
	}
	return c.read(key)
}

// Restore assigns to each variable the value stored under its key in the map.
// If a value is missing, damaged, or of another dtype or shape, no variable changes.
func (c *Checkpoint) Restore(ctx context.Context, variables map[string]*tf.Variable) error {
	values := tf.Named{}
	defer host.Close(values)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		v := variables[name]
		if v == nil {
			return tf.Errorf(tf.InvalidArgument, "the variable for %q is nil", name)
		}
		value, err := c.Read(ctx, name)
		if err != nil {
			return err
		}
		values[name] = value
		if value.DType() != v.DType() || !value.Shape().Compatible(v.Shape()) {
			return tf.Errorf(tf.InvalidArgument, "%s holds %q as %v %v, but the variable is %v %v",
				c.prefix, name, value.DType(), value.Shape(), v.DType(), v.Shape())
		}
	}
	defer stepwise.LockOf(slices.Collect(maps.Values(variables))).Lock().Unlock()
	for name, value := range values {
		if err := variables[name].Assign(nil, value); err != nil {
			return fmt.Errorf("restoring %q: %w", name, err)
		}
	}
	return nil
}

func (c *Checkpoint) key(name string) (string, error) {
	for _, key := range []string{name + valueSuffix, name} {
		if c.has(key) {
			return key, nil
		}
	}
	var keys []string
	for _, object := range c.objects.Nodes {
		for _, attribute := range object.Attributes {
			if attribute.FullName == name && c.has(attribute.CheckpointKey) {
				keys = append(keys, attribute.CheckpointKey)
			}
		}
	}
	if len(keys) > 1 {
		return "", tf.Errorf(tf.InvalidArgument, "%s has several variables called %q; choose one of %s", c.prefix, name, listOf(keys))
	}
	if len(keys) == 0 {
		return "", tf.Errorf(tf.NotFound, "%s has no variable %q; it has %s", c.prefix, name, listOf(tensorlist.Names(c.Specs())))
	}
	return keys[0], nil
}

func (c *Checkpoint) has(key string) bool {
	_, ok := c.index.Entries[key]
	return ok
}

func (c *Checkpoint) read(key string) (value *tf.Tensor, err error) {
	err = c.index.WithPrefix(func(prefix string) error {
		arguments := []*tf.Tensor{tf.Scalar(prefix), tf.FromSlice([]string{key}), tf.FromSlice([]string{""})}
		defer tensorlist.CloseAll(arguments)
		value = op.RestoreV2(nil, arguments[0], arguments[1], arguments[2], []tf.DType{tf.DType(c.index.Entries[key].DType)})[0]
		return value.Err()
	})
	if err != nil {
		return nil, c.index.Explain(key, err)
	}
	return value, nil
}
