package layers

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/keras/initializers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
)

type token interface{ string | int64 }

// A vocabulary numbers tokens: first the mask, if there is one and the output
// is indices, then the bins for unknown tokens, and then the known ones.
type vocabulary[T token] struct {
	mode        OutputMode
	maxTokens   int
	padded      bool
	invert      bool
	mask        *T
	unknown     T
	unknownBins int
	hashed      bool // or else unknown integers are binned by their remainder
	salt        []int

	size, depth int
	table       *saving.Table // nil without a known token
	idf         *tf.Variable
}

func (v *vocabulary[T]) dtype() tf.DType {
	if _, text := any(v.unknown).(string); text {
		return tf.String
	}
	return tf.Int64
}

// reserved returns the tokens that stand before the known ones.
func (v *vocabulary[T]) reserved() []T {
	tokens := slices.Repeat([]T{v.unknown}, v.unknownBins)
	if v.mask != nil && v.mode == Indices {
		return append([]T{*v.mask}, tokens...)
	}
	return tokens
}

// build makes the table, of tokens that may begin with the reserved ones. IDF
// weights may be missing for tokens from a file, which holds them as a variable.
func (v *vocabulary[T]) build(b *Builder, tokens []T, idf []float64, fromFile bool) error {
	b.Input()
	b.KeepDTypes()
	switch {
	case b.err != nil:
		return b.err
	case tokens == nil:
		return invalid("it has no vocabulary: set Vocabulary, or call Adapt; a .keras file may lack its vocabulary.txt")
	case v.invert && v.mode != Indices:
		return invalid("Invert needs the output mode %s, got %s", Indices, v.mode)
	case v.padded && v.maxTokens == 0:
		return invalid("PadToMaxTokens needs MaxTokens")
	case v.mode != TFIDF && idf != nil:
		return invalid("IDFWeights need the output mode %s, got %s", TFIDF, v.mode)
	case v.mode == TFIDF && len(idf) != len(tokens) && (idf != nil || !fromFile):
		return invalid("want IDFWeights for each of %d tokens, got %d", len(tokens), len(idf))
	}
	reserved := v.reserved()
	if len(tokens) >= len(reserved) && slices.Equal(tokens[:len(reserved)], reserved) {
		tokens = tokens[len(reserved):]
	}
	v.size = len(reserved) + len(tokens)
	if v.maxTokens > 0 && v.size > v.maxTokens {
		return invalid("the vocabulary has %d tokens with the reserved ones, and MaxTokens is %d", v.size, v.maxTokens)
	}
	if v.depth = v.size; v.padded {
		v.depth = v.maxTokens
	}
	if v.mode == TFIDF {
		options := WeightOptions{Initializer: initializers.Zeros{}, Frozen: true, Adapted: true, DType: tf.Float32}
		if v.idf = b.Weight("idf_weights", tf.Shape{v.depth}, options); b.err == nil && idf != nil {
			weights := slices.Concat(withMeans(idf, v.size), make([]float64, v.depth-v.size))
			b.fail(v.idf.Assign(nil, tf.FromSlice(weights).Cast(tf.Float32)))
		}
	}
	return cmp.Or(checkSalt(v.salt), v.buildTable(b, tokens))
}

// withMeans lengthens IDF weights to size, by giving the reserved tokens the mean of the others.
func withMeans(idf []float64, size int) []float64 {
	mean := 0.0
	for _, weight := range idf {
		mean += weight / float64(len(idf))
	}
	return append(slices.Repeat([]float64{mean}, size-len(idf)), idf...)
}

func (v *vocabulary[T]) buildTable(b *Builder, tokens []T) (err error) {
	seen := map[T]bool{}
	indices := make([]int64, len(tokens))
	for i, t := range tokens {
		if v.mask != nil && t == *v.mask || v.invert && t == v.unknown {
			return invalid("the reserved token %#v is among the others of the vocabulary", t)
		}
		if seen[t] {
			return invalid("the vocabulary has %#v twice", t)
		}
		seen[t], indices[i] = true, int64(v.size-len(tokens)+i)
	}
	if len(tokens) == 0 {
		return nil
	}
	keys, values := tf.FromSlice(tokens), tf.FromSlice(indices)
	defer keys.Close()
	defer values.Close()
	if v.invert {
		keys, values = values, keys
	}
	if v.table, err = saving.NewTable(keys, values); err == nil {
		b.made.tables = append(b.made.tables, v.table)
	}
	return err
}

func (v *vocabulary[T]) find(s *tf.Scope, keys, fallback *tf.Tensor) *tf.Tensor {
	if v.table == nil {
		return fallback.BroadcastTo(keys.DynamicShape())
	}
	return v.table.Lookup(s, keys, fallback)
}

func (v *vocabulary[T]) call(c *Call, x *tf.Tensor) ([]*tf.Tensor, error) {
	if v.invert {
		x = x.Cast(tf.Int64)
		tokens := v.find(c.Scope(), x, tf.Scalar(v.unknown))
		if v.mask != nil {
			tokens = tf.Where(x.Equal(0), tf.Scalar(*v.mask), tokens)
		}
		return one(tokens)
	}
	indices := v.indicesOf(c.Scope(), v.asTokens(x))
	if v.mode != TFIDF {
		return one(v.mode.encode(indices, v.depth, tf.Int64, nil))
	}
	return one(Count.encode(indices, v.depth, tf.Float32, nil).Mul(v.idf.Read(c.Scope())))
}

func (v *vocabulary[T]) asTokens(x *tf.Tensor) *tf.Tensor {
	if x.Err() == nil && (x.DType() == tf.String) != (v.dtype() == tf.String) {
		return tf.Failed(invalid("want tokens of %v, got %v", v.dtype(), x.DType()))
	}
	return x.Cast(v.dtype())
}

func (v *vocabulary[T]) indicesOf(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
	firstBin, masked := int64(0), int64(math.MaxInt64) // which encodings drop
	if v.mask != nil && v.mode == Indices {
		firstBin, masked = 1, 0
	}
	fallback := firstBin
	if v.unknownBins != 1 {
		fallback = -1
	}
	indices := v.find(s, x, tf.Scalar(fallback))
	if v.mask != nil {
		indices = tf.Where(x.Equal(tf.Scalar(*v.mask)), masked, indices)
	}
	switch {
	case v.unknownBins == 1 || indices.Err() != nil:
		return indices
	case v.unknownBins == 0:
		strangers := x.Reshape(-1).BooleanMask(indices.Less(0).Reshape(-1))
		message := tf.Scalar("NumOOVIndices is 0, and these tokens are not in the vocabulary:")
		if err := op.Assert(s, strangers.DynamicSize().Equal(0), []*tf.Tensor{message, strangers}); err != nil {
			return tf.Failed(err)
		}
		return indices
	case v.hashed:
		return tf.Where(indices.Less(0), hashBins(x, v.unknownBins, v.salt).Add(firstBin), indices)
	}
	return tf.Where(indices.Less(0), x.Mod(v.unknownBins).Add(firstBin), indices)
}

// vocabularyLines reads the file in which Python keeps a vocabulary that it has learned.
func (k *lookupKeys) vocabularyLines(files map[string][]byte) ([]string, error) {
	const name = "vocabulary.txt"
	text, ok := files[name]
	if !ok {
		return nil, invalid("want %s among its files, got %q", name, slices.Sorted(maps.Keys(files)))
	}
	lines := []string{}
	if len(text) > 0 { // The last line has no end, so an empty one is a token.
		lines = strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	}
	if k.savedSize > 0 && len(lines) != k.savedSize {
		return nil, filecheck.Explain(name, text, "a vocabulary",
			invalid("it has %d lines for %d tokens, so it is cut short or a token holds a line break", len(lines), k.savedSize))
	}
	return lines, nil
}
