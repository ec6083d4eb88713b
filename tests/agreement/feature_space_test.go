package agreement

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

const featureSpaceScript = "testdata/feature_space.py"

// flats returns the columns of the features that Python's save has.
func flats(seed int64, words ...string) tf.Named {
	const rows = 24
	columns := tf.Named{}
	for i, name := range []string{"weight", "size", "price", "height", "age"} {
		columns[name] = reference.Normal(seed+int64(i), tf.Float32, rows).Mul(i + 1).Add(i)
	}
	for i, name := range []string{"floor", "flat", "town", "color", "Code"} {
		if columns[name] = reference.Uniform(seed+int64(i), tf.Int32, 0, float64(len(words)), rows); i >= 2 {
			columns[name] = tf.FromSlice(words).Gather(columns[name].Add(i).Mod(len(words)), 0)
		}
	}
	return columns
}

// flatSpace is the feature space of Python's save.
func flatSpace(separate bool) *keras.FeatureSpace {
	return &keras.FeatureSpace{
		Features: map[string]keras.Feature{
			"weight": {Preprocessor: &layers.Normalization{}},
			"town":   {DType: tf.String, Preprocessor: &layers.StringLookup{}, OneHot: true},
			"size":   {Preprocessor: &layers.Discretization{NumBins: 3}, OneHot: true},
			"price":  {Preprocessor: &layers.Rescaling{Scale: 0.5, Offset: 1}},
			"height": {Preprocessor: &layers.Normalization{}},
			"floor":  {DType: tf.Int32, Preprocessor: &layers.IntegerLookup{}, OneHot: !separate},
			"flat":   {DType: tf.Int32, Preprocessor: &layers.Hashing{NumBins: 4}, OneHot: true},
			"color":  {DType: tf.String, Preprocessor: &layers.StringLookup{MaxTokens: 4, NumOOVIndices: new(2)}, OneHot: true},
			"Code":   {DType: tf.String, Preprocessor: &layers.Hashing{NumBins: 5}, OneHot: !separate},
			"age":    {},
		},
		Crosses: []keras.Cross{
			{Features: []string{"town", "size"}, Bins: 6, OneHot: true},
			{Features: []string{"floor", "color"}, Bins: 7, OneHot: !separate},
		},
		Separate: separate,
	}
}

func TestFeatureSpacesAgreeWithKeras(t *testing.T) {
	ctx, rows, unseen := t.Context(), flats(1, "a", "b", "c", "d"), flats(9, "a", "b", "c", "d", "e", "f")
	for _, c := range []struct {
		version  int
		separate bool
	}{{3, false}, {3, true}, {2, false}} {
		t.Run(fmt.Sprintf("Keras %d separate %t", c.version, c.separate), func(t *testing.T) {
			dir := t.TempDir()
			var want []*tf.Tensor
			request := map[string]any{"folder": dir, "version": c.version, "separate": c.separate, "rows": rows, "unseen": unseen}
			reference.Call(t, featureSpaceScript, "save", request, &want)
			encode := func(model *keras.Model, err error) []*tf.Tensor {
				t.Helper()
				succeed(t, err)
				t.Cleanup(func() { succeed(t, model.Close()) })
				outputs, err := model.PredictDataset(ctx, data.FromNamed(unseen), keras.PredictOptions{})
				succeed(t, err)
				return outputs
			}
			reference.NearEach(t, "as a model", encode(keras.Load(ctx, filepath.Join(dir, "space.keras"))), want, layerTolerance)
			built := encode(keras.Load(ctx, filepath.Join(dir, "model.keras"))) // whose outputs are in another order
			for i, y := range want {
				if !slices.ContainsFunc(built, func(got *tf.Tensor) bool { return reference.Compare(got, y, layerTolerance) == nil }) {
					t.Errorf("the model that is built on it lacks output %d", i)
				}
			}

			loaded, err := keras.LoadFeatureSpace(ctx, filepath.Join(dir, "space.keras"))
			succeed(t, err)
			adapted := flatSpace(c.separate)
			succeed(t, adapted.Adapt(ctx, data.FromNamed(rows)))
			for name, space := range map[string]*keras.FeatureSpace{"loaded": loaded, "adapted": adapted} {
				path := filepath.Join(t.TempDir(), "go.keras")
				succeed(t, space.Save(ctx, path))
				reference.NearEach(t, name, encode(space.Model()), want, layerTolerance)
				reference.NearEach(t, name+" and read again", encode(keras.Load(ctx, path)), want, layerTolerance)
				var python []*tf.Tensor
				reference.Call(t, featureSpaceScript, "encode", map[string]any{"path": path, "unseen": unseen}, &python)
				reference.NearEach(t, name+", in Python", python, want, layerTolerance)
			}
		})
	}
}

func TestFeatureSpacesNameWhatIsWrong(t *testing.T) {
	space := func(feature keras.Feature, crosses ...keras.Cross) *keras.FeatureSpace {
		return &keras.FeatureSpace{Features: map[string]keras.Feature{"a": feature}, Crosses: crosses}
	}
	fails := func(s *keras.FeatureSpace, parts ...string) {
		t.Helper()
		expect.Error(t, expect.ErrorOf(s.Model()), parts...)
		expect.Error(t, s.Save(t.Context(), filepath.Join(t.TempDir(), "space.keras")), parts...)
	}
	fails(&keras.FeatureSpace{}, "no features")
	fails(space(keras.Feature{OneHot: true}), `feature "a"`, "OneHot needs")
	fails(space(keras.Feature{DType: tf.String, Preprocessor: &layers.Hashing{NumBins: 2}}), `feature "a"`, "set OneHot")
	fails(space(keras.Feature{DType: tf.String, Preprocessor: &layers.StringLookup{}}), `feature "a"`, "Adapt")
	fails(space(keras.Feature{}, keras.Cross{Features: []string{"a", "b"}, Bins: 2}), `feature "b"`)
	hashed := keras.Feature{DType: tf.String, Preprocessor: &layers.Hashing{NumBins: 2}, OneHot: true}
	three := space(hashed, keras.Cross{Features: []string{"a", "a", "a"}, Bins: 2, OneHot: true})
	expect.Error(t, three.Save(t.Context(), filepath.Join(t.TempDir(), "space.keras")), "Keras 3 crosses only two")
	expect.Error(t, space(keras.Feature{Preprocessor: &layers.Normalization{}}).Adapt(t.Context(), data.FromNamed(flats(1, "x"))), `input "a"`)
}
