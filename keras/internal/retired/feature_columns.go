package retired

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// The classes of feature columns.
const (
	numeric        = "NumericColumn"
	bucketized     = "BucketizedColumn"
	indicator      = "IndicatorColumn"
	embedding      = "EmbeddingColumn"
	identity       = "IdentityCategoricalColumn"
	hashed         = "HashedCategoricalColumn"
	vocabularyList = "VocabularyListCategoricalColumn"
	weighted       = "WeightedCategoricalColumn"
	crossed        = "CrossedColumn"
	rawKey         = "" // a feature that a cross takes as it is
)

// A column has the settings of all the classes.
type column struct {
	Key         string    `keras:"key"`
	DType       tf.DType  `keras:"dtype"`
	Shape       []int     `keras:"shape,min=1,max=1048576"`
	Default     any       `keras:"default_value"`
	Boundaries  []float64 `keras:"boundaries"`
	Buckets     int       `keras:"hash_bucket_size,alias=number_buckets,min=0,max=2147483646"`
	Vocabulary  []any     `keras:"vocabulary_list"`
	OOVBuckets  int       `keras:"num_oov_buckets,min=0,max=1000000"`
	WeightKey   string    `keras:"weight_feature_key"`
	Source      any       `keras:"categorical_column,alias=source_column"`
	Keys        []any     `keras:"keys"`
	Dimension   int       `keras:"dimension"`
	Combiner    string    `keras:"combiner,oneof=mean|sum|sqrtn"`
	MaxNorm     *float64  `keras:"max_norm"`
	Frozen      bool      `keras:"trainable,not"`
	Initializer any       `keras:"initializer"`
	Normalizer  any       `keras:"normalizer_fn"`
	_           struct{}  `keras:"hash_key,only=null"`
	_           struct{}  `keras:"ckpt_to_load_from|tensor_name_in_ckpt|use_safe_embedding_lookup,ignore"`

	class, name string
	sources     []*column
	layer       layers.Layer // that does its work, or holds its table in a file
	table       *tf.Variable
}

func readColumn(entry config.Dict) (*column, error) {
	c := &column{class: config.Text(entry, "class_name")}
	suffix, known := map[string]string{
		numeric: "", identity: "", hashed: "", vocabularyList: "", crossed: "",
		bucketized: "_bucketized", indicator: "_indicator", embedding: "_embedding", weighted: "_weighted_by_",
	}[c.class]
	if !known {
		return nil, tf.Errorf(tf.Unimplemented, "a feature column of the class %.100q is not implemented; export a SavedModel from Python", c.class)
	}
	if err := config.Decode(config.Object(entry, "config"), c); err != nil {
		return nil, fmt.Errorf("%s: %w", c.class, err)
	}
	if c.name = c.Key; c.Normalizer != nil {
		return nil, tf.Errorf(tf.Unimplemented, "column %.100q: its normalizer_fn is a Python function that the file does not hold; export a SavedModel from Python", c.Key)
	}
	switch {
	case c.class == crossed:
		return c, c.readKeys()
	case suffix != "":
		source, _ := c.Source.(config.Dict)
		inner, err := readColumn(source)
		if err != nil {
			return nil, err
		}
		c.sources, c.name = []*column{inner}, inner.name+suffix+c.WeightKey
	}
	if c.class == bucketized && c.sources[0].class != numeric || c.width() < 1 || c.width() > maxCombinations {
		return nil, invalid("column %.100q: want a numeric column of at most %d elements", c.name, maxCombinations)
	}
	return c, nil
}

// readKeys puts the columns before the raw keys, which is the order in which TensorFlow hashes them.
func (c *column) readKeys() error {
	for _, key := range c.Keys {
		name, isRaw := key.(string)
		source := &column{Key: name, name: name}
		if entry, _ := key.(config.Dict); !isRaw {
			var err error
			if source, err = readColumn(entry); err != nil {
				return err
			}
		}
		if source.class == crossed {
			c.sources = append(c.sources, source.sources...)
		} else {
			c.sources = append(c.sources, source)
		}
	}
	c.name = strings.Join(slices.Sorted(slices.Values(xslices.Map(c.sources, func(source *column) string { return source.name }))), "_X_")
	place := func(source *column) int { return map[bool]int{true: 1}[source.class == rawKey] }
	slices.SortStableFunc(c.sources, func(a, b *column) int { return place(a) - place(b) })
	return nil
}

// width counts the elements of a numeric column.
func (c *column) width() int { return append(tf.Shape{1}, c.Shape...).Size() }

// defaultID is the category of a value that the column does not know.
func (c *column) defaultID() int {
	if id, err := config.DecodeValue[int32](c.Default); err == nil && c.Default != nil {
		return int(id)
	}
	return -1
}

// categories counts those of a categorical column.
func (c *column) categories() int {
	switch c.class {
	case vocabularyList:
		return len(c.Vocabulary) + c.OOVBuckets
	case bucketized:
		return (len(c.Boundaries) + 1) * c.sources[0].width()
	case weighted:
		return c.sources[0].categories()
	}
	return c.Buckets
}

func (c *column) addFeatures(specs map[string]tf.Spec) {
	if c == nil {
		return
	}
	add := func(key string, dtype tf.DType, shape []int) {
		specs[key] = tf.Spec{Name: key, DType: dtype, Shape: append(tf.Shape{tf.Unknown}, shape...)}
	}
	_, known := specs[c.Key]
	switch c.class {
	case numeric:
		add(c.Key, cmp.Or(c.DType, tf.Float32), c.Shape)
	case hashed, vocabularyList, identity:
		add(c.Key, cmp.Or(c.DType, tf.Int64), []int{1})
	case weighted:
		add(c.WeightKey, tf.Float32, []int{1})
	case rawKey:
		if !known {
			add(c.Key, tf.String, []int{1})
		}
	}
	for _, source := range c.sources {
		source.addFeatures(specs)
	}
}

// build makes the layers and the tables of a column and its sources.
func (c *column) build(b *layers.Builder) (err error) {
	for _, source := range c.sources {
		if err := source.build(b); err != nil {
			return err
		}
	}
	// An empty string or -1 is no value.
	switch c.class {
	case bucketized:
		c.layer = &layers.Discretization{Base: layers.Base{Policy: layers.Float32}, BinBoundaries: c.Boundaries}
	case crossed:
		c.layer = &layers.HashedCrossing{NumBins: c.Buckets}
	case hashed:
		c.layer = &layers.Hashing{NumBins: c.Buckets + 1, MaskValue: map[bool]any{true: "", false: -1}[c.DType == tf.String]}
	case vocabularyList:
		c.layer, err = c.lookup()
	case embedding:
		initializer, _ := config.DecodeValue[initializers.Initializer](c.Initializer) // the file's weights replace what it gives
		shape := tf.Shape{c.sources[0].categories(), c.Dimension}
		c.table = b.Weight(c.name, shape, layers.WeightOptions{Initializer: initializer, Frozen: c.Frozen, DType: tf.Float32})
		c.layer = &layers.Embedding{InputDim: shape[0], OutputDim: shape[1], EmbeddingsInitializer: initializer}
		return nil
	}
	if c.layer != nil && err == nil {
		b.Sublayers("_columns", c.layer)
	}
	return err
}

// lookup returns the layer for a vocabulary. The layer reserves two tokens, so one stands
// for unknown values that no feature has, and the one for no value is put out of reach.
func (c *column) lookup() (layers.Layer, error) {
	bins := new(max(c.OOVBuckets, 1))
	if c.DType == tf.String {
		const unknown = "[not in the vocabulary]"
		tokens, err := config.DecodeValue[[]string](c.Vocabulary)
		if i := slices.Index(tokens, ""); i >= 0 {
			tokens[i] = unknown + strconv.Itoa(i)
		}
		return &layers.StringLookup{Vocabulary: tokens, NumOOVIndices: bins, MaskToken: new(""), OOVToken: new(unknown)}, err
	}
	const unknown int64 = math.MinInt64 / 2
	tokens, err := config.DecodeValue[[]int64](c.Vocabulary)
	if i := slices.Index(tokens, -1); i >= 0 {
		tokens[i] = unknown + 1
	}
	return &layers.IntegerLookup{Vocabulary: tokens, NumOOVIndices: bins, MaskToken: new(int64(-1)), OOVToken: new(unknown), OOVMethod: layers.FarmHash}, err
}
