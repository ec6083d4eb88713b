package modelfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	featureSpaceClass  = "FeatureSpace"
	featureSpaceModule = "keras.src.layers.preprocessing.feature_space"
	// featureOrderKey keeps the order in which a file lists the features, since their weights are numbered in it.
	featureOrderKey = "feature order"
)

// A FeatureSpace is what a file holds of one. Its parts are as in package keras.
type FeatureSpace struct {
	Features map[string]Feature
	Crosses  []Cross
	Separate bool
}

// A Feature is a part of a [FeatureSpace].
type Feature struct {
	DType        tf.DType
	Preprocessor layers.Layer
	OneHot       bool
}

func (f Feature) spec() tf.Spec { return tf.Spec{DType: f.DType, Shape: tf.Shape{tf.Unknown, 1}} }

// A Cross is a part of a [FeatureSpace].
type Cross struct {
	Features []string
	Bins     int
	OneHot   bool
}

type featureSpaceSettings struct {
	Features   map[string]config.Dict `keras:"features,required"`
	Crosses    []config.Dict          `keras:"crosses"`
	OutputMode string                 `keras:"output_mode,default=concat,oneof=concat|dict"`
	_          struct{}               `keras:"name|crossing_dim|hashing_dim|num_discretization_bins,ignore"` // each part has its own
}

type featureSettings struct {
	DType        tf.DType    `keras:"dtype,required"`
	Preprocessor config.Dict `keras:"preprocessor,required"`
	OutputMode   string      `keras:"output_mode,required,oneof=int|one_hot|float"`
}

type crossSettings struct {
	Features   []string `keras:"feature_names,required"`
	Bins       int      `keras:"crossing_dim,required,min=1"`
	OutputMode string   `keras:"output_mode,default=one_hot,oneof=int|one_hot"`
}

// noteFeatureOrder adds to a parsed config what only its text shows.
func noteFeatureOrder(entry config.Dict, text []byte) {
	if entry["class_name"] == featureSpaceClass {
		entry[featureOrderKey] = config.KeysInOrder(text, "config", "features")
	}
}

// IsFeatureSpace reports whether the file holds a feature space in place of a model.
func (f *File) IsFeatureSpace() bool { return f.Model["class_name"] == featureSpaceClass }

// ReadFeatureSpace makes the file's preprocessors, with their weights.
func (f *File) ReadFeatureSpace(ctx context.Context) (space FeatureSpace, err error) {
	if !f.IsFeatureSpace() || !f.hasWeights() {
		return space, invalid("it holds no FeatureSpace; for a model, use Load")
	}
	order, _ := f.Model[featureOrderKey].([]string)
	entry, err := Upgrade(f.Model, f.Version)
	if err != nil {
		return space, err
	}
	var settings featureSpaceSettings
	if err := config.Decode(config.Object(entry, "config"), &settings); err != nil {
		return space, err
	}
	if len(order) != len(settings.Features) {
		return space, invalid("it lists a feature twice")
	}
	space = FeatureSpace{Features: map[string]Feature{}, Separate: settings.OutputMode == "dict"}
	for _, object := range settings.Crosses {
		var cross crossSettings
		if err := config.Decode(config.Object(object, "config"), &cross); err != nil {
			return space, fmt.Errorf("a cross: %w", err)
		}
		space.Crosses = append(space.Crosses, Cross{cross.Features, cross.Bins, cross.OutputMode == "one_hot"})
	}

	d, values := f.newDecoder(ctx, Options{}), Values{}
	defer values.Close()
	var classes naming.Set
	var places []Place
	for _, name := range order {
		feature, at, err := d.feature(config.Object(settings.Features[name], "config"), &classes)
		if err != nil {
			d.closeAll()
			return space, fmt.Errorf("feature %.100q: %w", name, err)
		}
		space.Features[name] = feature
		own, _ := placesUnder(at, feature.Preprocessor)
		places = append(places, own...)
	}
	if err = cmp.Or(f.Read(places, values), ctx.Err()); err == nil {
		err = values.Assign()
	}
	if err != nil {
		d.closeAll()
	}
	return space, err
}

func preprocessorPath(classes *naming.Set, class string) string {
	return path.Join("preprocessors", classes.Take(naming.SnakeCase(class)))
}

// placesUnder is layout.places for a layer that lies at a path.
func placesUnder(at string, layer layers.Layer) ([]Place, map[string]layers.AssetKeeper) {
	places, relative := newLayout(layer, false).places()
	for i := range places {
		places[i].Path = path.Join(at, places[i].Path)
	}
	keepers := map[string]layers.AssetKeeper{}
	for below, keeper := range relative {
		keepers[path.Join(at, below)] = keeper
	}
	return places, keepers
}

func (d *decoder) feature(object config.Dict, classes *naming.Set) (feature Feature, at string, err error) {
	var settings featureSettings
	if err := config.Decode(object, &settings); err != nil {
		return feature, "", err
	}
	if IsModel(settings.Preprocessor) {
		return feature, "", tf.Errorf(tf.Unimplemented, "its preprocessor is a model: save a model of the feature space's inputs and encoded features instead")
	}
	at = preprocessorPath(classes, config.Text(settings.Preprocessor, "class_name"))
	feature = Feature{DType: settings.DType, OneHot: settings.OutputMode == "one_hot"}
	if feature.Preprocessor, err = d.layer(settings.Preprocessor, at, nil); err != nil {
		return feature, "", err
	}
	if bins, ok := feature.Preprocessor.(*layers.Discretization); ok && bins.NumBins == 0 {
		feature.OneHot = false // Keras does not count the boundaries.
	}
	return feature, at, layers.Build(feature.Preprocessor, feature.spec())
}

// Snapshot reads a feature space, whose preprocessors are built, for an archive.
func (s FeatureSpace) Snapshot() (*Snapshot, error) {
	object := func(class string, settings config.Dict) config.Dict {
		return config.Dict{"module": featureSpaceModule, "class_name": class, "registered_name": class, "config": settings}
	}
	mode := func(oneHot bool, other string) string {
		if oneHot {
			return "one_hot"
		}
		return other
	}
	features, shapes, assets := config.Dict{}, config.Dict{}, map[string][]byte{}
	var classes naming.Set
	var places []Place
	for _, name := range slices.Sorted(maps.Keys(s.Features)) { // as JSON will list them
		feature := s.Features[name]
		layer := cmp.Or[layers.Layer](feature.Preprocessor, &layers.Identity{})
		entry, err := EncodeModel(layer)
		if err != nil {
			return nil, fmt.Errorf("feature %q: %w", name, err)
		}
		if bins, ok := layer.(*layers.Discretization); ok && bins.NumBins == 0 {
			config.Object(entry, "config")["num_bins"] = len(bins.BinBoundaries) + 1
		}
		shapes[name] = config.Dict{"input_shape": []any{nil, 1}}
		features[name] = object("Feature", config.Dict{"dtype": feature.DType.String(), "preprocessor": entry, "output_mode": mode(feature.OneHot, "float")})
		own, keepers := placesUnder(preprocessorPath(&classes, layers.ClassName(layer)), layer)
		if places, err = append(places, own...), saveAssets(keepers, assets); err != nil {
			return nil, err
		}
	}
	crosses := xslices.Map(s.Crosses, func(c Cross) any {
		return object("Cross", config.Dict{"feature_names": c.Features, "crossing_dim": c.Bins, "output_mode": mode(c.OneHot, "int")})
	})
	settings := config.Dict{"features": features, "crosses": crosses, "output_mode": "concat"}
	if s.Separate {
		settings["output_mode"] = "dict"
	}
	snapshot := NewSnapshot(places)
	snapshot.Assets = assets
	snapshot.Model = config.Dict{"module": "keras.utils", "class_name": featureSpaceClass, "registered_name": nil, "config": settings, "build_config": shapes}
	return snapshot, nil
}

// takeQuantiles removes from the file the summary in which Keras 2 keeps what a Discretization has learned.
// It returns its values and then their weights, or nil if there is none.
func (f *File) takeQuantiles(at string) (any, error) {
	groups := f.groups[keyOf(at)]
	if len(groups) != 1 || len(groups[0].Children()) != 1 {
		return nil, nil
	}
	dataset, err := groups[0].Child("0")
	if err != nil {
		return nil, err
	}
	array, err := dataset.Read()
	if err != nil {
		return nil, err
	}
	if string(array.DType) != tf.Float32.String() {
		return nil, invalid("want its quantiles as float32, got %s", array.DType)
	}
	delete(f.groups, keyOf(at))
	summary := tf.FromBytes(tf.Float32, array.Data, array.Shape...)
	defer summary.Close()
	return tf.Values[float32](summary)
}
