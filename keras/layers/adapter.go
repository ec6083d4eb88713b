package layers

import (
	"context"
	"reflect"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// An Adapter is a layer that learns from a look at the data, and not by training.
type Adapter interface {
	Layer
	// Adapt learns from whole arrays, or from batches, of the layer's input.
	Adapt(ctx context.Context, batches *data.Dataset) error
	// Adapted reports whether the layer has learned, or was given, what it needs.
	Adapted() bool
}

// Adapted implements [Adapter]. It is false while each mean is 0 and each variance 1, unless they were given.
func (l *Normalization) Adapted() bool {
	if l == nil || l.mean == nil {
		return l != nil && l.Mean != nil
	}
	untouched := false
	_, _ = tf.Tidy(nil, func(s *tf.Scope) (_ []*tf.Tensor, err error) {
		untouched, err = tf.Value[bool](l.mean.Read(s).Equal(0).And(l.variance.Read(s).Equal(1)).All())
		return nil, err
	})
	return !untouched
}

// Adapted implements [Adapter]. It is false while the vocabulary has only reserved tokens.
func (l *StringLookup) Adapted() bool { return l != nil && l.index.knowsTokens(l.Vocabulary) }

// Adapted is like [StringLookup.Adapted].
func (l *IntegerLookup) Adapted() bool { return l != nil && l.index.knowsTokens(l.Vocabulary) }

// Adapted is like [StringLookup.Adapted].
func (l *TextVectorization) Adapted() bool {
	if l != nil && l.lookup != nil {
		return l.lookup.Adapted()
	}
	return l != nil && len(l.Vocabulary) > 0
}

// knowsTokens goes by the setting if the layer is not built.
func (v *vocabulary[T]) knowsTokens(setting []T) bool {
	if v == nil {
		return len(setting) > 0
	}
	return v.table != nil
}

// adaptBuilt fills the empty vocabulary of a built layer, such as Python saves before adapt.
func (v *vocabulary[T]) adaptBuilt(ctx context.Context, layer Layer, batches *data.Dataset, tokenize func(*tf.Tensor) *tf.Tensor) (err error) {
	if v.mode != Indices && !v.padded {
		return blame(layer, invalid("it was built with no vocabulary, and one would change the size of its output: adapt it first, or set PadToMaxTokens"))
	}
	var tokens []T
	var idf []float64
	if err := v.adapt(ctx, batches, tokenize, &tokens, &idf); err != nil {
		return blame(layer, err)
	}
	if v.size = len(tokens); !v.padded {
		v.depth = v.size
	}
	if v.idf != nil {
		err = v.idf.Assign(nil, tf.FromSlice(slices.Concat(idf, make([]float64, v.depth-v.size))).Cast(tf.Float32))
	}
	if err == nil {
		err = v.buildTable(&Builder{made: layer.base().built()}, tokens[len(v.reserved()):])
	}
	if err != nil {
		return blame(layer, err)
	}
	// A file gets its vocabulary from the settings.
	for _, settings := range []Layer{layer, layer.base().built().effective} {
		reflect.ValueOf(settings).Elem().FieldByName("Vocabulary").Set(reflect.ValueOf(slices.Clone(tokens)))
	}
	return nil
}
