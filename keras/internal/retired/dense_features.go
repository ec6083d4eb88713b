package retired

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/operations"
	"github.com/tfgopher/tfgopher/keras/internal/symbolic"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// DenseFeatures turns a dict of features into one row of numbers for each sample.
type DenseFeatures struct {
	layers.Base
	Columns []config.Dict `keras:"feature_columns,required"`
	_       struct{}      `keras:"partitioner,only=null"`
	_       struct{}      `keras:"_is_feature_layer,ignore"`

	indices config.Dict // of the inputs, by key
	columns []*column
}

// SetNesting says which input has which key.
func (l *DenseFeatures) SetNesting(nesting any) error {
	if l.indices != nil && !reflect.DeepEqual(nesting, l.indices) {
		return tf.Errorf(tf.Unimplemented, "it is used twice, with other keys")
	}
	l.indices, _ = nesting.(config.Dict)
	return nil
}

// Features describes the inputs that the columns need, in the order of their keys.
func (l *DenseFeatures) Features() ([]tf.Spec, error) {
	columns, err := xslices.TryMap(l.Columns, readColumn)
	specs := map[string]tf.Spec{}
	for _, c := range columns {
		c.addFeatures(specs)
	}
	return xslices.Map(slices.Sorted(maps.Keys(specs)), func(key string) tf.Spec { return specs[key] }), err
}

// Build implements layers.Layer.
func (l *DenseFeatures) Build(b *layers.Builder) (err error) {
	features, err := l.Features()
	if err != nil {
		return err
	}
	for _, feature := range features {
		if i, ok := l.indices[feature.Name].(int); !ok || i >= len(b.Inputs()) {
			return invalid("want a dict of inputs with the key %.100q", feature.Name)
		}
	}
	b.KeepDTypes()
	l.columns, _ = xslices.TryMap(l.Columns, readColumn)
	slices.SortStableFunc(l.columns, func(a, b *column) int { return cmp.Compare(a.name, b.name) })
	for _, c := range l.columns {
		if err := c.build(b); err != nil {
			return fmt.Errorf("column %.100q: %w", c.name, err)
		}
	}
	return nil
}

// A featurePass computes the columns, in a call or for a file.
type featurePass struct {
	features map[string]*tf.Tensor // each of rank 2 or more
	apply    func(layer layers.Layer, inputs ...*tf.Tensor) *tf.Tensor
	lookUp   func(c *column, ids *tf.Tensor) *tf.Tensor
}

func (l *DenseFeatures) compute(p *featurePass, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	p.features = map[string]*tf.Tensor{}
	for key, index := range l.indices {
		if i, ok := index.(int); ok {
			if p.features[key] = inputs[i]; inputs[i].Rank() == 1 {
				p.features[key] = inputs[i].ExpandDims(1)
			}
		}
	}
	y := tf.Concat(1, xslices.Map(l.columns, p.dense)...).Cast(operations.ComputeDType(l.Policy))
	return []*tf.Tensor{y}, y.Err()
}

// Call implements layers.Layer.
func (l *DenseFeatures) Call(c *layers.Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	lookUp := func(column *column, ids *tf.Tensor) *tf.Tensor { return column.table.Gather(c.Scope(), ids) }
	return l.compute(&featurePass{apply: c.Apply, lookUp: lookUp}, inputs)
}

// Expand implements operations.Composite.
func (l *DenseFeatures) Expand(use symbolic.Applied) ([]*tf.Tensor, error) {
	lookUp := func(c *column, ids *tf.Tensor) *tf.Tensor {
		owner := &layers.Base{Policy: layers.Float32, Frozen: l.Frozen}
		return wire(holding(c.layer, c.table, owner), ids, tf.Spec{DType: tf.Float32, Shape: append(ids.Shape(), c.Dimension)})
	}
	return l.compute(&featurePass{apply: layers.Apply, lookUp: lookUp}, use.Inputs)
}

// dense returns [batch, width] floats.
func (p *featurePass) dense(c *column) *tf.Tensor {
	switch c.class {
	case numeric:
		return p.features[c.Key].Cast(tf.Float32).Reshape(-1, c.width())
	case bucketized:
		bins := len(c.Boundaries) + 1
		return p.apply(c.layer, p.dense(c.sources[0])).OneHot(bins, tf.Float32).Reshape(-1, bins*c.sources[0].width())
	case indicator:
		ids, weights := p.categories(c.sources[0])
		return ids.OneHot(c.sources[0].categories(), tf.Float32).Mul(weights.ExpandDims(2)).Sum(1)
	case embedding:
		return p.embedded(c)
	}
	return tf.Failed(invalid("the column %.100q gives categories: it must be in an indicator column or an embedding column", c.name))
}

func (p *featurePass) embedded(c *column) *tf.Tensor {
	ids, weights := p.categories(c.sources[0])
	if weights = weights.Mul(ids.GreaterEqual(0).Cast(tf.Float32)).ExpandDims(2); c.Combiner != "sum" {
		weights = weights.Maximum(0)
	}
	vectors := p.lookUp(c, ids.Maximum(0))
	if c.MaxNorm != nil {
		vectors = vectors.Mul(vectors.Square().Sum(2, tf.KeepDims).Maximum(*c.MaxNorm * *c.MaxNorm).Rsqrt().Mul(*c.MaxNorm))
	}
	sum := vectors.Mul(weights).Sum(1)
	switch c.Combiner {
	case "mean":
		return sum.DivNoNaN(weights.Sum(1))
	case "sqrtn":
		return sum.DivNoNaN(weights.Square().Sum(1).Sqrt())
	}
	return sum
}

// categories returns [batch, values] ids, where -1 is no category, and their weights, where 0 is no value.
func (p *featurePass) categories(c *column) (ids, weights *tf.Tensor) {
	present := func(has *tf.Tensor) *tf.Tensor { return has.Cast(tf.Float32) }
	switch x := p.features[c.Key]; c.class {
	case hashed:
		ids = p.apply(c.layer, x).Cast(tf.Int32).Sub(1)
		return ids, present(ids.GreaterEqual(0))
	case vocabularyList:
		// The lookup's places are one for no value, the bins for unknown values, and the vocabulary.
		places := p.apply(c.layer, x).Cast(tf.Int32)
		unknown := tf.Constant(c.defaultID(), tf.Int32)
		if c.OOVBuckets > 0 {
			unknown = places.Add(len(c.Vocabulary) - 1)
		}
		ids = places.Sub(1 + max(c.OOVBuckets, 1))
		return tf.Where(ids.Less(0), unknown, ids), present(places.Greater(0))
	case identity:
		if ids = x; c.Default != nil {
			ids = tf.Where(x.Less(0).Or(x.GreaterEqual(c.Buckets)), c.defaultID(), x)
		}
		return ids.Cast(tf.Int32), present(x.NotEqual(-1))
	case bucketized:
		bins := len(c.Boundaries) + 1
		ids = p.apply(c.layer, p.dense(c.sources[0])).Add(tf.Range(0, c.sources[0].width(), 1).Mul(bins))
		return ids, ids.Cast(tf.Float32).OnesLike()
	case weighted:
		ids, weights = p.categories(c.sources[0])
		return ids, weights.Mul(p.features[c.WeightKey].Cast(tf.Float32))
	case crossed:
		return p.crossed(c)
	}
	failed := tf.Failed(invalid("the column %.100q gives no categories", c.name))
	return failed, failed
}

// crossed hashes every combination of the values of its sources.
func (p *featurePass) crossed(c *column) (ids, weights *tf.Tensor) {
	var values, presences []*tf.Tensor
	combinations := 1
	for _, source := range c.sources {
		value, presence := p.features[source.Key], (*tf.Tensor)(nil)
		if source.class != rawKey {
			value, presence = p.categories(source)
		}
		if width := value.Shape().Dim(1); value.Rank() != 2 || width < 1 || width > maxCombinations/combinations {
			failed := tf.Failed(cmp.Or(value.Err(), invalid("a cross needs a fixed number of values, with at most %d combinations, got shape %v", maxCombinations, value.Shape())))
			return failed, failed
		}
		values, presences, combinations = append(values, value), append(presences, presence), combinations*value.Shape()[1]
	}
	run := combinations
	for i, value := range values {
		run /= value.Shape()[1]
		picks := tf.Range(0, combinations, 1).FloorDiv(run).Mod(value.Shape()[1])
		if values[i] = value.Gather(picks, 1).Reshape(-1, 1); presences[i] != nil {
			presences[i] = presences[i].Gather(picks, 1)
		}
	}
	ids = p.apply(c.layer, values...).Cast(tf.Int32).Reshape(-1, combinations)
	weights = ids.Cast(tf.Float32).OnesLike()
	for _, presence := range presences {
		if presence != nil {
			weights = weights.Mul(presence)
		}
	}
	return ids, weights
}

// maxCombinations bounds those of a cross, for one sample.
const maxCombinations = 1 << 20
