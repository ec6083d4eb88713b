package keras

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/keras/internal/feed"
	"github.com/tfgopher/tfgopher/keras/internal/modelfile"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// A FeatureSpace describes how to encode the columns of a table, as Keras's does.
// Fill it in and call Adapt, or read one with [LoadFeatureSpace]; then call Model.
type FeatureSpace struct {
	// Features has one for each input, by name.
	Features map[string]Feature
	Crosses  []Cross
	// Separate gives each feature and cross an output of its own, as Keras's output mode
	// "dict" does. Otherwise they are one vector, and must all be floats or one-hot.
	Separate bool
}

// A Feature is one value of each sample.
type Feature struct {
	_ compat.Growable

	DType tf.DType // default: float32
	// Preprocessor is a layer such as Normalization, Discretization, StringLookup or Hashing. Nil keeps the value.
	Preprocessor layers.Layer
	// OneHot turns the index that the preprocessor gives into a vector.
	OneHot bool
}

// A Cross puts each combination of some features' indices into one of Bins.
type Cross struct {
	Features []string
	Bins     int
	OneHot   bool
}

func (c Cross) name() string { return strings.Join(c.Features, "_X_") }

// LoadFeatureSpace reads a .keras file that the save method of a FeatureSpace wrote, in Keras 2 or 3.
// [Load] opens such a file too, as the feature space's model.
func LoadFeatureSpace(ctx context.Context, path string) (*FeatureSpace, error) {
	f, err := modelfile.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	space, err := readFeatureSpace(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return space, nil
}

func readFeatureSpace(ctx context.Context, f *modelfile.File) (*FeatureSpace, error) {
	stored, err := f.ReadFeatureSpace(ctx)
	if err != nil {
		return nil, err
	}
	space := &FeatureSpace{Features: map[string]Feature{}, Separate: stored.Separate}
	for name, feature := range stored.Features {
		space.Features[name] = Feature{DType: feature.DType, Preprocessor: feature.Preprocessor, OneHot: feature.OneHot}
	}
	for _, cross := range stored.Crosses {
		space.Crosses = append(space.Crosses, Cross(cross))
	}
	return space, nil
}

func loadFeatureSpaceModel(ctx context.Context, f *modelfile.File) (*Model, error) {
	space, err := readFeatureSpace(ctx, f)
	if err != nil {
		return nil, err
	}
	defer space.Close()
	return space.Model()
}

// names returns those of the features, in Keras's order.
func (s *FeatureSpace) names() ([]string, error) {
	if s == nil || len(s.Features) == 0 {
		return nil, invalid("the feature space has no features")
	}
	return slices.Sorted(maps.Keys(s.Features)), nil
}

// Adapt lets each preprocessor that needs to learn do so, from the tensor that has its feature's name.
// The data is whole arrays, structs or batches.
func (s *FeatureSpace) Adapt(ctx context.Context, ds *data.Dataset) error {
	names, err := s.names()
	if err = cmp.Or(err, ds.Err()); err != nil {
		return err
	}
	for _, name := range names {
		adapter, ok := s.Features[name].Preprocessor.(layers.Adapter)
		if !ok || adapter.Adapted() {
			continue
		}
		column, err := feed.Roles{Inputs: []string{name}}.Arrange(ds)
		if err != nil {
			return err
		}
		if _, whole := column.Tensors(); whole {
			column = column.Batch(data.Whole)
		} else if feed.HasSamples(column) {
			column = column.Batch(1024)
		}
		err = adapter.Adapt(ctx, column.Map(func(_ *tf.Scope, batch []*tf.Tensor) ([]*tf.Tensor, error) {
			return []*tf.Tensor{batch[0].Cast(cmp.Or(s.Features[name].DType, tf.Float32)).Reshape(-1, 1)}, nil
		}))
		if err != nil {
			return fmt.Errorf("feature %q: %w", name, err)
		}
	}
	return nil
}

// Model returns a model that encodes the features, to predict with or to build on. It has an input of
// shape [batch, 1] for each. The features come in the order of their names, and then so do the crosses,
// which are named like "a_X_b". With Separate, an output has that name and "_encoded".
//
// The models of one feature space share its preprocessors, which close with the last of them.
func (s *FeatureSpace) Model() (*Model, error) {
	inputs, outputs, err := s.connect()
	if err != nil {
		return nil, err
	}
	return Functional(inputs, outputs)
}

// connect checks the settings, builds the preprocessors, and applies them to new inputs.
func (s *FeatureSpace) connect() (inputs, outputs []*tf.Tensor, err error) {
	names, err := s.names()
	if err != nil {
		return nil, nil, err
	}
	add := func(name string, x *tf.Tensor, oneHot bool, indexer layers.Layer) {
		x = s.encode(name, x, oneHot, indexer)
		if x.Err() != nil {
			x = tf.Failed(fmt.Errorf("feature %q: %w", name, x.Err()))
		}
		outputs = append(outputs, x)
	}
	prepared := map[string]*tf.Tensor{}
	for _, name := range names {
		feature := s.Features[name]
		x := InputWith(InputOptions{Name: name, DType: feature.DType}, 1)
		if inputs = append(inputs, x); feature.Preprocessor != nil {
			x = layers.Apply(feature.Preprocessor, x)
		}
		prepared[name] = x
		add(name, x, feature.OneHot, feature.Preprocessor)
	}
	for _, cross := range slices.SortedFunc(slices.Values(s.Crosses), func(a, b Cross) int { return cmp.Compare(a.name(), b.name()) }) {
		var parts []*tf.Tensor
		for _, name := range cross.Features {
			if parts = append(parts, prepared[name]); prepared[name] == nil {
				return nil, nil, invalid("a cross has the feature %q, and the features are %q", name, names)
			}
		}
		crosser := &layers.HashedCrossing{NumBins: cross.Bins}
		add(cross.name(), layers.Apply(crosser, parts...), cross.OneHot, crosser)
	}
	if !s.Separate {
		outputs = []*tf.Tensor{layers.Apply(&layers.Concatenate{}, outputs...)}
	}
	return inputs, outputs, tensorlist.FirstError(outputs)
}

// encode makes an output, or a part of the only one, from what a feature's preprocessor or a cross gives.
func (s *FeatureSpace) encode(name string, x *tf.Tensor, oneHot bool, indexer layers.Layer) *tf.Tensor {
	if oneHot && x.Err() == nil {
		count := countIndices(indexer)
		if count == 0 || !x.DType().IsInteger() {
			return tf.Failed(invalid("OneHot needs the indices of a lookup layer, Hashing or Discretization, got %v from %s", x.DType(), layers.ClassName(indexer)))
		}
		x = layers.Apply(&layers.CategoryEncoding{NumTokens: count}, x)
	}
	switch {
	case s.Separate:
		return layers.Apply(&layers.Identity{Base: layers.Base{Name: name + "_encoded"}}, x)
	case x.Err() == nil && !x.DType().IsFloat():
		return tf.Failed(invalid("it is %v, and only floats are joined into one vector: set OneHot, or Separate", x.DType()))
	}
	return x
}

// countIndices returns how many indices a built layer can give, or 0 if that is not known.
func countIndices(layer layers.Layer) int {
	switch l := layer.(type) {
	case *layers.StringLookup:
		return l.VocabularySize()
	case *layers.IntegerLookup:
		return l.VocabularySize()
	case *layers.Hashing:
		return l.NumBins
	case *layers.HashedCrossing:
		return l.NumBins
	case *layers.Discretization:
		return cmp.Or(l.NumBins, len(l.BinBoundaries)+1)
	}
	return 0
}

// Save writes a .keras file, all at once or not at all, that Keras loads as a FeatureSpace.
func (s *FeatureSpace) Save(ctx context.Context, path string) error {
	if !strings.HasSuffix(path, ".keras") {
		return invalid("save %s: unknown format: the name must end in .keras", path)
	}
	snapshot, err := s.snapshot()
	if err != nil {
		return fmt.Errorf("save %s: %w", path, err)
	}
	defer snapshot.Close()
	return atomicfs.WriteFile(path, func(w io.Writer) error { return snapshot.WriteArchive(ctx, w) })
}

func (s *FeatureSpace) snapshot() (*modelfile.Snapshot, error) {
	if _, _, err := s.connect(); err != nil {
		return nil, err
	}
	stored := modelfile.FeatureSpace{Features: map[string]modelfile.Feature{}, Separate: s.Separate}
	for name, feature := range s.Features {
		stored.Features[name] = modelfile.Feature{DType: cmp.Or(feature.DType, tf.Float32), Preprocessor: feature.Preprocessor, OneHot: feature.OneHot}
	}
	for _, cross := range s.Crosses {
		if len(cross.Features) > 2 {
			return nil, tf.Errorf(tf.Unimplemented, "Keras 3 crosses only two features, and could not load the cross of %q: export a model instead", cross.Features)
		}
		stored.Crosses = append(stored.Crosses, modelfile.Cross(cross))
	}
	return stored.Snapshot()
}

// Close frees the preprocessors, except those that are part of an open model.
func (s *FeatureSpace) Close() (err error) {
	names, _ := s.names()
	for _, name := range names {
		if preprocessor := s.Features[name].Preprocessor; preprocessor != nil {
			err = errors.Join(err, preprocessor.Close())
		}
	}
	return err
}
