package layers

import (
	"context"
	"strconv"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// lookupKeys is what the layers with a vocabulary have in common in a file.
type lookupKeys struct {
	_ struct{} `keras:"sparse,only=false"`
	_ struct{} `keras:"vocabulary_size|has_input_vocabulary,ignore"` // both follow from the vocabulary

	fromFile  bool
	savedSize int // what the config says, or 0
}

func (k *lookupKeys) expectTokens(count int) { k.savedSize = count }

// SaveAssets implements [AssetKeeper]. It returns no file, since the vocabulary is among the settings.
func (*lookupKeys) SaveAssets() (map[string][]byte, error) { return nil, nil }

// StringLookup replaces strings by their places in a vocabulary. The places
// begin with that of MaskToken, if it is set and the output is [Indices], and
// with the bins for unknown strings. Outputs are int64, or float32 for [TFIDF].
type StringLookup struct {
	Base
	// Vocabulary may begin with the tokens of the reserved places, as it does after Adapt.
	Vocabulary     []string   `keras:"vocabulary"`
	IDFWeights     []float64  `keras:"idf_weights"`                                 // one for each of Vocabulary, for TFIDF
	MaxTokens      int        `keras:"max_tokens,null,min=2,max=2147483647"`        // with the reserved places; 0 is no limit
	NumOOVIndices  *int       `keras:"num_oov_indices,default=1,min=0,max=1000000"` // the bins; with 0, an unknown string is an error
	OOVToken       *string    `keras:"oov_token,default=[UNK]"`                     // stands for the bins
	MaskToken      *string    `keras:"mask_token"`                                  // gets index 0, and counts for nothing
	Invert         bool       `keras:"invert"`                                      // turns indices into strings
	OutputMode     OutputMode `keras:"output_mode,default=int,oneof=int|one_hot|multi_hot|count|tf_idf"`
	PadToMaxTokens bool       `keras:"pad_to_max_tokens"`    // makes output vectors MaxTokens long
	Salt           []int      `keras:"salt,scalar,omitzero"` // as in Hashing, for the bins
	_              struct{}   `keras:"encoding,only=utf-8"`
	_              struct{}   `keras:"oov_method,ignore"` // strings are always hashed
	lookupKeys

	index *vocabulary[string]
}

func (l *StringLookup) newIndex() *vocabulary[string] {
	return &vocabulary[string]{
		mode: l.OutputMode, maxTokens: l.MaxTokens, padded: l.PadToMaxTokens, invert: l.Invert,
		mask: l.MaskToken, unknown: *l.OOVToken, unknownBins: *l.NumOOVIndices, hashed: true, salt: l.Salt,
	}
}

// VocabularySize returns the number of places, with the reserved ones. It is 0 until the layer is built.
func (l *StringLookup) VocabularySize() int {
	if l == nil || l.index == nil {
		return 0
	}
	return l.index.size
}

// Build implements [Layer].
func (l *StringLookup) Build(b *Builder) error {
	l.index = l.newIndex()
	return l.index.build(b, l.Vocabulary, l.IDFWeights, l.fromFile)
}

// Call implements [Layer].
func (l *StringLookup) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.index.call(c, inputs[0])
}

// Adapt sets Vocabulary, the commonest first, and IDFWeights from a dataset,
// which is as for [Normalization.Adapt]. Call it before the layer's first use, unless
// that was with an empty vocabulary, as in a file that Python saved before adapt.
func (l *StringLookup) Adapt(ctx context.Context, batches *data.Dataset) error {
	if l.built() != nil && !l.Adapted() {
		return l.index.adaptBuilt(ctx, l, batches, l.index.asTokens)
	}
	return adaptSettings(l, func() error {
		index := l.newIndex()
		return index.adapt(ctx, batches, index.asTokens, &l.Vocabulary, &l.IDFWeights)
	})
}

// LoadAssets implements [AssetKeeper].
func (l *StringLookup) LoadAssets(files map[string][]byte) (err error) {
	l.fromFile = true
	l.Vocabulary, err = l.vocabularyLines(files)
	return err
}

// An OOVMethod picks the bin for an integer that is not in a vocabulary.
type OOVMethod string

// The ways to pick a bin.
const (
	FloorMod OOVMethod = "floormod" // by the remainder
	FarmHash OOVMethod = "farmhash" // as Hashing does
)

// IntegerLookup is like [StringLookup] for integers.
type IntegerLookup struct {
	Base
	Vocabulary     []int64    `keras:"vocabulary"`
	IDFWeights     []float64  `keras:"idf_weights"`
	MaxTokens      int        `keras:"max_tokens,null,min=2,max=2147483647"`
	NumOOVIndices  *int       `keras:"num_oov_indices,default=1,min=0,max=1000000"`
	OOVToken       *int64     `keras:"oov_token,default=-1"`
	MaskToken      *int64     `keras:"mask_token"`
	Invert         bool       `keras:"invert"`
	OutputMode     OutputMode `keras:"output_mode,default=int,oneof=int|one_hot|multi_hot|count|tf_idf"`
	PadToMaxTokens bool       `keras:"pad_to_max_tokens"`
	OOVMethod      OOVMethod  `keras:"oov_method,default=floormod,oneof=floormod|farmhash"`
	Salt           []int      `keras:"salt,scalar,omitzero"` // needs FarmHash
	_              struct{}   `keras:"vocabulary_dtype,only=int64"`
	lookupKeys

	index *vocabulary[int64]
}

func (l *IntegerLookup) newIndex() *vocabulary[int64] {
	return &vocabulary[int64]{
		mode: l.OutputMode, maxTokens: l.MaxTokens, padded: l.PadToMaxTokens, invert: l.Invert,
		mask: l.MaskToken, unknown: *l.OOVToken, unknownBins: *l.NumOOVIndices, hashed: l.OOVMethod == FarmHash, salt: l.Salt,
	}
}

// VocabularySize is like [StringLookup.VocabularySize].
func (l *IntegerLookup) VocabularySize() int {
	if l == nil || l.index == nil {
		return 0
	}
	return l.index.size
}

// Build implements [Layer].
func (l *IntegerLookup) Build(b *Builder) error {
	if l.Salt != nil && l.OOVMethod != FarmHash {
		return invalid("Salt needs the OOVMethod %s", FarmHash)
	}
	l.index = l.newIndex()
	return l.index.build(b, l.Vocabulary, l.IDFWeights, l.fromFile)
}

// Call implements [Layer].
func (l *IntegerLookup) Call(c *Call, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
	return l.index.call(c, inputs[0])
}

// Adapt is like [StringLookup.Adapt].
func (l *IntegerLookup) Adapt(ctx context.Context, batches *data.Dataset) error {
	if l.built() != nil && !l.Adapted() {
		return l.index.adaptBuilt(ctx, l, batches, l.index.asTokens)
	}
	return adaptSettings(l, func() error {
		index := l.newIndex()
		return index.adapt(ctx, batches, index.asTokens, &l.Vocabulary, &l.IDFWeights)
	})
}

// LoadAssets implements [AssetKeeper].
func (l *IntegerLookup) LoadAssets(files map[string][]byte) error {
	lines, err := l.vocabularyLines(files)
	if err != nil {
		return err
	}
	l.Vocabulary, l.fromFile = make([]int64, len(lines)), true
	for i, line := range lines {
		if l.Vocabulary[i], err = strconv.ParseInt(line, 10, 64); err != nil {
			return invalid("want an integer in line %d of its vocabulary, got %.40q", i+1, line)
		}
	}
	return nil
}
