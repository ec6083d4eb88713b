package layers

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

// adapt counts the tokens of a dataset, and sets a layer's settings if that succeeds.
func (v *vocabulary[T]) adapt(ctx context.Context, batches *data.Dataset, tokenize func(*tf.Tensor) *tf.Tensor, tokens *[]T, idf *[]float64) error {
	var counted tokenCounter[T]
	err := eachBatch(ctx, batches, 0, func(x *tf.Tensor, whole bool) error {
		return counted.add(tokenize(x), whole)
	})
	if err != nil {
		return err
	}
	learned, weights, err := v.learn(counted)
	if err == nil {
		*tokens, *idf = learned, weights
	}
	return err
}

// A tokenCounter counts tokens, and the documents that they occur in.
type tokenCounter[T token] struct {
	counts    map[T]tokenCount
	documents int
}

type tokenCount struct{ uses, documents, lastDocument int }

// add counts a tensor with a document in each row. A vector is one document, unless it is a whole dataset.
func (t *tokenCounter[T]) add(x *tf.Tensor, whole bool) error {
	tokens, err := tf.Values[T](x)
	if err != nil {
		return err
	}
	rows := 1
	if x.Rank() > 1 || whole {
		rows = x.Shape().Dim(0)
	}
	if t.counts == nil {
		t.counts = map[T]tokenCount{}
	}
	for i, each := range tokens {
		count, document := t.counts[each], t.documents+1+i/(len(tokens)/rows)
		if count.uses++; count.lastDocument != document {
			count.documents, count.lastDocument = count.documents+1, document
		}
		t.counts[each] = count
	}
	t.documents += rows
	return nil
}

// learn returns the reserved tokens and then the commonest, with IDF weights if the mode needs them.
func (v *vocabulary[T]) learn(t tokenCounter[T]) (tokens []T, idf []float64, err error) {
	delete(t.counts, v.unknown)
	if v.mask != nil {
		delete(t.counts, *v.mask)
	}
	reserved := v.reserved()
	tokens = slices.SortedFunc(maps.Keys(t.counts), func(a, b T) int {
		return cmp.Or(cmp.Compare(t.counts[b].uses, t.counts[a].uses), cmp.Compare(b, a))
	})
	if v.maxTokens > 0 {
		tokens = tokens[:min(len(tokens), max(v.maxTokens-len(reserved), 0))]
	}
	if len(tokens) == 0 {
		return nil, nil, invalid("the data has no token, or MaxTokens leaves no room for one")
	}
	if v.mode == TFIDF {
		for _, each := range tokens {
			idf = append(idf, math.Log1p(float64(t.documents)/float64(1+t.counts[each].documents)))
		}
		idf = withMeans(idf, len(reserved)+len(tokens))
	}
	return append(reserved, tokens...), idf, nil
}
