package tabular

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/tf"
)

// labelReaders returns a reader for each of a model's targets.
func (o TrainOptions) labelReaders(ctx context.Context, t *Table, known Schema, targets []keras.Target) (readers []labelReader, err error) {
	names := append([]string{o.Label}, o.OtherLabels...)
	knownNames := xslices.Map(known.Labels, func(l Label) string { return l.Name })
	key := func(names []string) []string {
		return slices.Sorted(slices.Values(xslices.Map(names, table.LooseName)))
	}
	switch {
	case o.Label == "" && (len(knownNames) == 0 || knownNames[0] == ""):
		return nil, invalid("name the column of %s that holds the label; it has %s", t.source.Path(), someOf(t.Header()))
	case o.Label == "" || slices.Equal(key(names), key(knownNames)):
		names = knownNames
	case len(names) != len(targets):
		return nil, invalid("got %d labels, and the model has %d outputs to train", len(names), len(targets))
	}
	for i, target := range targets {
		column, err := t.source.Column(names[i])
		if err != nil {
			return nil, err
		}
		var label Label
		if known.Labels != nil {
			label = known.Labels[i]
		} else if label, err = readLabel(ctx, t, column, target); err != nil {
			return nil, err
		}
		label.Name = t.Header()[column]
		if label, err = o.fitLabel(label, known.Labels != nil, target, i == 0); err != nil {
			return nil, err
		}
		readers = append(readers, labelReader{label, newClassIndex(label.Classes), column})
	}
	return readers, nil
}

// fitLabel applies the option Classes to the first label, and checks a label against its output.
func (o TrainOptions) fitLabel(label Label, stored bool, target keras.Target, first bool) (Label, error) {
	if first && o.Classes != nil {
		given := newClassIndex(o.Classes)
		if err := given.checkDistinct(); err != nil {
			return label, err
		}
		for i, class := range label.Classes {
			if place, ok := given.find(class); stored && (!ok || place != i) {
				return label, cured(errForget, "the classes must begin with the model's own in their order, which is %s", someOf(label.Classes))
			}
		}
		label.Task, label.Classes = Classification, slices.Clone(o.Classes)
	}
	width := target.Output.Shape.Dim(-1)
	if room := max(width, 2); len(label.Classes) > room {
		return label, invalid("the data has %d classes, %s, and the output %q tells only %d apart", len(label.Classes), someOf(label.Classes), target.Output.Name, room)
	}
	if label.Output, label.Logits = target.Output.Name, takesLogits(target.Loss); label.Task == Classification && !areOrdinals(label.Classes) {
		o.notef("Classes, from 0: %q", label.Classes)
	}
	return label, nil
}

func ordinals(n int) []string { return xslices.Map(xslices.Range(0, n), strconv.Itoa) }

func areOrdinals(classes []string) bool { return slices.Equal(classes, ordinals(len(classes))) }

// isClassName reports whether a cell is a word, such as "setosa", "2nd" or ">50K".
func isClassName(cell string) bool {
	letter := strings.IndexFunc(cell, unicode.IsLetter)
	return letter == 0 || letter > 0 && !table.IsNumber(cell)
}

// readLabel takes a column for names of classes if every cell holds one, and else for numbers: those of classes, unless the output is one number.
func readLabel(ctx context.Context, t *Table, column int, target keras.Target) (Label, error) {
	cells := tally{}
	for row, err := range t.source.Rows(ctx) {
		if err != nil {
			return Label{}, err
		}
		if cell := row.Cells[column]; cell != "" {
			cells.add(cell, max(maxClasses, target.Output.Shape.Dim(-1)))
		}
	}
	classes, width := classesOf(cells), target.Output.Shape.Dim(-1)
	all := func(holds func(string) bool) bool {
		return len(classes) > 0 && !slices.ContainsFunc(classes, func(class string) bool { return !holds(class) })
	}
	switch {
	case all(isClassName):
		return Label{Task: Classification, Classes: classes}, nil
	case width > 1:
		return Label{Task: Classification, Classes: ordinals(width)}, nil
	case isBinary(target.Loss) && all(func(class string) bool { _, ok := truthOf(class); return ok }):
		return Label{Task: Classification, Classes: ordinals(2)}, nil
	}
	return Label{Task: Regression}, nil
}

func isBinary(loss losses.Loss) bool {
	switch loss.(type) {
	case losses.BinaryCrossentropy, losses.BinaryFocalCrossentropy:
		return true
	}
	return false
}

// takesLogits also knows a user's loss that has the usual field.
func takesLogits(loss losses.Loss) bool {
	value := reflect.Indirect(reflect.ValueOf(loss))
	if value.Kind() != reflect.Struct {
		return false
	}
	field := value.FieldByName("FromLogits")
	return field.Kind() == reflect.Bool && field.Bool()
}

// encodeClasses turns the numbers of classes into what a target's loss takes.
func encodeClasses(target keras.Target, classes *tf.Tensor) *tf.Tensor {
	switch target.Loss.(type) {
	case losses.SparseCategoricalCrossentropy, losses.SparseCategoricalFocalCrossentropy, losses.CategoricalGeneralizedCrossEntropy:
		return classes
	}
	if width := target.Output.Shape.Dim(-1); width > 1 {
		return classes.OneHot(width, tf.Float32)
	}
	return classes
}
