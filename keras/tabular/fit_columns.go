package tabular

import (
	"context"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// featureColumns returns the columns for the model's schema, and those that feed it, as the table has them.
func (o TrainOptions) featureColumns(ctx context.Context, t *Table, known Schema, model *keras.Model, labels []labelReader) ([]Column, []boundColumn, error) {
	chosen, err := xslices.TryMap(o.Columns, t.source.Column)
	if err != nil {
		return nil, nil, err
	}
	if len(known.features()) == 0 {
		return o.dealColumns(ctx, t, chosen, model, labels)
	}
	bound, err := bindColumns(ctx, known.features(), t)
	if err != nil {
		return nil, nil, cured(errForget, "%v; the model was trained on a column of that name", err)
	}
	found := xslices.Map(bound, func(c boundColumn) int { return c.index })
	if o.Columns != nil && !slices.Equal(slices.Sorted(slices.Values(chosen)), slices.Sorted(slices.Values(found))) {
		return nil, nil, cured(errForget, "the model takes the columns %s, and others were chosen", someOf(xslices.Pick(t.Header(), found)))
	}
	return known.Columns, bound, nil
}

// dealColumns deals the chosen columns, or else all but the labels, out to the inputs of a model that knows none.
func (o TrainOptions) dealColumns(ctx context.Context, t *Table, chosen []int, model *keras.Model, labels []labelReader) (columns []Column, bound []boundColumn, err error) {
	header := t.Header()
	inputs, _ := model.Specs()
	if o.Columns == nil && len(inputs) > 1 {
		if chosen, err = xslices.TryMap(tensorlist.Names(inputs), t.source.Column); err != nil {
			return nil, nil, err
		}
	} else if o.Columns == nil {
		chosen = slices.DeleteFunc(xslices.Range(0, len(header)), func(i int) bool {
			return slices.ContainsFunc(labels, func(l labelReader) bool { return l.column == i })
		})
	}
	for _, input := range inputs {
		if input.Shape.Rank() < 1 || !input.Shape[1:].Known() {
			return nil, nil, invalid("a table needs inputs of a fixed size, and %q has the shape %v", input.Name, input.Shape)
		}
		c := Column{Kind: Number, Input: input.Name}
		if input.DType == tf.String {
			c.Kind = kindOfStrings(model)
		}
		// A claimed size is not trusted further than the table goes.
		columns = append(columns, slices.Repeat([]Column{c}, min(input.Shape[1:].Size(), len(chosen)+1))...)
	}
	if len(columns) != len(chosen) || len(chosen) == 0 {
		needed := 0
		for _, input := range inputs {
			needed += input.Shape[1:].Size()
		}
		return nil, nil, cured(errChooseFeatures, "%s has %d columns of features, %s, and the model takes %d",
			t.source.Path(), len(chosen), someOf(xslices.Pick(header, chosen)), needed)
	}
	named := true
	for i, index := range chosen {
		columns[i].Name = header[index]
		bound = append(bound, bindColumn(ctx, columns[i], t, index))
		if _, err := t.source.Column(header[index]); err != nil && named {
			named = false
			o.notef("The model will not remember its columns: %v", err)
		}
	}
	if !named {
		columns = nil
	}
	return columns, bound, nil
}

// kindOfStrings returns Category, whose cells are brought to Unicode's composed form, unless the model knows tokens in another.
func kindOfStrings(model *keras.Model) Kind {
	for _, layer := range model.Layers() {
		var tokens []string
		switch l := layer.(type) {
		case *layers.StringLookup:
			tokens = l.Vocabulary
		case *layers.TextVectorization:
			tokens = l.Vocabulary
		case *layers.Hashing, *layers.HashedCrossing:
			return Text
		case *keras.Model:
			if kindOfStrings(l) == Text {
				return Text
			}
		}
		if slices.ContainsFunc(tokens, func(token string) bool { return !norm.NFC.IsNormalString(token) }) {
			return Text
		}
	}
	return Category
}
