package layers

import (
	"context"
	"maps"
	"slices"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/op"
)

// A Standardization evens out the spelling of texts. It changes only ASCII characters.
type Standardization string

// The ways to standardize.
const (
	LowerAndStripPunctuation Standardization = "lower_and_strip_punctuation"
	Lower                    Standardization = "lower"
	StripPunctuation         Standardization = "strip_punctuation"
	NoStandardization        Standardization = "none"
)

// A Splitting cuts texts into tokens.
type Splitting string

// The ways to split.
const (
	ByWhitespace Splitting = "whitespace"
	ByCharacter  Splitting = "character"
	NoSplitting  Splitting = "none" // each string is a token, in an input of any shape
)

// TextVectorization turns texts, of shape [batch] or [batch, 1], into numbers.
// It standardizes them, splits them, joins neighbours into n-grams, and looks
// those up as [StringLookup] does. Index 0 is padding and 1 an unknown token.
type TextVectorization struct {
	Base
	Vocabulary  []string        `keras:"vocabulary"`
	IDFWeights  []float64       `keras:"idf_weights"`
	MaxTokens   int             `keras:"max_tokens,null,min=2,max=2147483647"`
	Standardize Standardization `keras:"standardize,default=lower_and_strip_punctuation,oneof=lower_and_strip_punctuation|lower|strip_punctuation|none"`
	Split       Splitting       `keras:"split,default=whitespace,oneof=whitespace|character|none"`
	NGrams      []int           `keras:"ngrams,min=1,max=1000"` // the widths, such as {1, 2} for words and pairs
	OutputMode  OutputMode      `keras:"output_mode,default=int,oneof=int|one_hot|multi_hot|count|tf_idf"`
	// SequenceLength cuts or pads rows of indices. Without it they are as long as the longest of the batch.
	SequenceLength int      `keras:"output_sequence_length,null,min=1"`
	PadToMaxTokens bool     `keras:"pad_to_max_tokens"`
	_              struct{} `keras:"ragged,only=false"`
	_              struct{} `keras:"encoding,only=utf-8"`
	lookupKeys

	lookup *StringLookup
}

func (l *TextVectorization) newLookup() *StringLookup {
	return &StringLookup{
		Vocabulary: l.Vocabulary, IDFWeights: l.IDFWeights, MaxTokens: l.MaxTokens, OutputMode: l.OutputMode, PadToMaxTokens: l.PadToMaxTokens,
		MaskToken: new(""), OOVToken: new("[UNK]"), NumOOVIndices: new(1), lookupKeys: l.lookupKeys,
	}
}

// VocabularySize is like [StringLookup.VocabularySize].
func (l *TextVectorization) VocabularySize() int {
	if l == nil {
		return 0
	}
	return l.lookup.VocabularySize()
}

// Build implements [Layer].
func (l *TextVectorization) Build(b *Builder) error {
	b.Input()
	b.RankAtLeast(0, 1)
	b.KeepDTypes()
	if l.SequenceLength > 0 && l.OutputMode != Indices {
		return invalid("SequenceLength needs the output mode %s, got %s", Indices, l.OutputMode)
	}
	if l.OutputMode == OneHot && l.Split != NoSplitting {
		return invalid("the output mode %s needs NoSplitting: use %s and then CategoryEncoding", OneHot, Indices)
	}
	l.lookup = l.newLookup()
	b.Sublayer("_lookup_layer", l.lookup, tf.Spec{DType: tf.String, Shape: tf.Shape{tf.Unknown, tf.Unknown}})
	for _, idf := range l.lookup.Variables() {
		b.Borrow(idf) // Keras's files have it in both layers.
	}
	return nil
}

// Call implements [Layer].
func (l *TextVectorization) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	y := c.Apply(l.lookup, l.tokenize(inputs[0]))
	if length := l.SequenceLength; length > 0 && y.Err() == nil {
		widths := make([][2]int, y.Rank())
		widths[y.Rank()-1][1] = length
		shape := y.Shape()
		shape[y.Rank()-1] = length
		y = y.Pad(widths, tf.PadOptions{}).Slice(tf.Ellipsis, tf.To(length)).EnsureShape(shape)
	}
	return one(y)
}

// tokenize returns a row of tokens for each text, padded with empty strings.
func (l *TextVectorization) tokenize(x *tf.Tensor) *tf.Tensor {
	return tensorlist.OffHost(l.tokenRows(tensorlist.OnHost(x)))
}

func (l *TextVectorization) tokenRows(x *tf.Tensor) *tf.Tensor {
	if x.DType() != tf.String {
		return tf.Failed(invalid("want strings, got %v: give the model's input the dtype %v", x.DType(), tf.String))
	}
	if l.Standardize == Lower || l.Standardize == LowerAndStripPunctuation {
		x = op.StringLower(x)
	}
	if l.Standardize == StripPunctuation || l.Standardize == LowerAndStripPunctuation {
		x = op.StaticRegexReplace(x, "[[:punct:]]", "")
	}
	if l.Split == NoSplitting {
		return l.joinAlongLastAxis(x)
	}
	if x = withoutLastOne(x); x.Rank() != 1 {
		return tf.Failed(invalid("want texts of shape [batch] or [batch, 1], got %v", x.Shape()))
	}
	tokens, splits := l.joined(l.Split.apply(x))
	rows := op.RaggedTensorToTensor(tf.FromSlice([]int64{-1, -1}), tokens, tf.Scalar(""), []*tf.Tensor{splits}, []string{"ROW_SPLITS"})
	return rows.EnsureShape(tf.Shape{x.Shape().Dim(0), tf.Unknown})
}

// apply returns the tokens of all texts, and the places where those of each begin and the last end.
func (s Splitting) apply(texts *tf.Tensor) (tokens, splits *tf.Tensor) {
	if s == ByCharacter {
		splits, codes := op.UnicodeDecode(texts, "UTF-8")
		return op.UnicodeEncode(codes, tf.Range(0, tensorlist.OnHost(codes.DynamicDim(0)).Add(1), 1).Cast(tf.Int64), "UTF-8"), splits
	}
	places, tokens, _ := op.StringSplitV2(texts, tf.Scalar(""))
	rows := places.Slice(tf.From(0), tf.At(0))
	return tokens, rows.OnesLike().SegmentSum(rows.Add(1), texts.DynamicDim(0).Add(1)).CumSum(0)
}

func (l *TextVectorization) joined(tokens, splits *tf.Tensor) (ngrams, ngramSplits *tf.Tensor) {
	if len(l.NGrams) == 0 {
		return tokens, splits
	}
	return op.StringNGrams(tokens, splits, " ", l.NGrams, "", "", 0, false)
}

// joinAlongLastAxis makes the n-grams of tokens that came already split.
func (l *TextVectorization) joinAlongLastAxis(x *tf.Tensor) *tf.Tensor {
	if len(l.NGrams) == 0 || x.Err() != nil {
		return x
	}
	length := x.Shape().Dim(-1)
	if length < slices.Min(l.NGrams) {
		return tf.Failed(invalid("n-grams without splitting need a last axis of known size, from %d up, got shape %v", slices.Min(l.NGrams), x.Shape()))
	}
	count := 0
	for _, width := range l.NGrams {
		count += max(length-width+1, 0)
	}
	ngrams, _ := l.joined(x.Reshape(-1), tf.Range(0, tensorlist.OnHost(x.DynamicSize()).Add(1), length).Cast(tf.Int64))
	return reshapeLeading(ngrams, x, x.Rank()-1, count)
}

// Adapt is like [StringLookup.Adapt], with each text as a document.
func (l *TextVectorization) Adapt(ctx context.Context, batches *data.Dataset) error {
	if batches != nil && l.Split != NoSplitting {
		if _, whole := batches.Tensors(); whole {
			batches = batches.Batch(256) // since rows are padded to the longest
		}
	}
	if l.built() != nil && !l.Adapted() {
		return l.lookup.index.adaptBuilt(ctx, l, batches, l.tokenize)
	}
	return adaptSettings(l, func() error {
		return l.newLookup().newIndex().adapt(ctx, batches, l.tokenize, &l.Vocabulary, &l.IDFWeights)
	})
}

// LoadAssets implements [AssetKeeper].
func (l *TextVectorization) LoadAssets(files map[string][]byte) (err error) {
	l.fromFile = true
	l.Vocabulary, err = l.vocabularyLines(files)
	return err
}

// textSteps are the settings that Python turns off with null, and replaces with functions.
var textSteps = []string{"standardize", "split"}

func encodeTextVectorization(layer Layer) (config.Dict, error) {
	settings, err := encodeLookup(layer)
	for _, step := range textSteps {
		if settings[step] == "none" {
			settings[step] = nil
		}
	}
	return settings, err
}

func decodeTextVectorization(settings config.Dict) (Layer, error) {
	settings = maps.Clone(settings)
	for _, step := range textSteps {
		value, given := settings[step]
		if _, named := value.(string); value != nil && !named {
			return nil, tf.Errorf(tf.Unimplemented, "its setting %q is a Python function, which loading never runs: export the model as a SavedModel", step)
		}
		if given && value == nil {
			settings[step] = "none"
		}
	}
	_, listed := config.Unwrap(settings["ngrams"]).([]any)
	layer, err := decodeCategorical[TextVectorization](settings)
	if l, ok := layer.(*TextVectorization); ok && err == nil && !listed && len(l.NGrams) == 1 {
		l.NGrams = xslices.Range(1, l.NGrams[0]+1) // A lone number means all widths up to it.
	}
	return layer, err
}
