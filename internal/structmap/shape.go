package structmap

import (
	"fmt"
	"slices"
)

// maxSize is more elements than any memory holds, and few enough that their bytes can be counted.
const maxSize = 1 << 56

// sizeOf returns the number of elements, or unknown if a size is, or if no tensor could have the shape.
func sizeOf(shape []int) int {
	total := 1
	for _, size := range shape {
		if size < 0 || size > maxSize/max(total, 1) {
			return unknown
		}
		total *= size
	}
	return total
}

func agree(a, b int) bool { return a == b || a == unknown || b == unknown }

// fit appends the sizes that values of the shape have take on in the shape want. The two may
// differ by axes of size 1, and a vector fits any shape of its size.
func fit(into, have, want []int) (_ []int, ok bool) {
	switch {
	case len(have) > 1 && len(want) == 1:
		return append(into, max(sizeOf(have), want[0])), agree(sizeOf(have), want[0])
	case len(have) == 1 && len(want) > 1 && sizeOf(want) != unknown:
		return append(into, want...), agree(have[0], sizeOf(want))
	}
	for len(have) > 0 || len(want) > 0 {
		switch {
		case len(have) > len(want) && (have[0] == 1 || len(want) == 0 && have[0] == unknown):
			have = have[1:]
		case len(want) > len(have) && (want[0] == 1 || len(have) == 0 && want[0] == unknown):
			into, want = append(into, 1), want[1:]
		case len(have) > 0 && len(want) > 0 && agree(have[0], want[0]):
			into, have, want = append(into, max(have[0], want[0])), have[1:], want[1:]
		default:
			return into, false
		}
	}
	return into, true
}

// A binding ties a column to a tensor.
type binding struct {
	column
	spec Spec
	role string // "input" or "output"
	// sizes are those of the column in one row.
	sizes []int
	// batched is whether the tensor's first axis counts rows. If not, one row is the whole tensor.
	batched bool
}

// bind checks the shapes. Fits says whether the column's sizes suit those of a tensor.
func bind(c column, spec Spec, role string, fits func(column, tensor []int) bool) (binding, error) {
	sizes, err := c.shape(dtypes[spec.DType].class == text)
	b := binding{column: c, spec: spec, role: role, sizes: sizes, batched: true}
	if err != nil || spec.Shape == nil {
		return b, err
	}
	hasBatchAxis := len(spec.Shape) > 0 && spec.Shape[0] == unknown
	bringsOwnBatch := len(sizes) == len(spec.Shape) && len(sizes) > 0 && sizes[0] == unknown
	if b.batched = hasBatchAxis && !bringsOwnBatch; !fits(sizes, b.rowShape(spec.Shape)) {
		return b, b.misfit(sizes, spec.Shape)
	}
	return b, nil
}

// rowShape returns the part of a tensor's shape that one row has.
func (b *binding) rowShape(shape []int) []int {
	if b.batched {
		return shape[1:]
	}
	return shape
}

func (b *binding) misfit(sizes, shape []int) error {
	spec := Spec{DType: b.spec.DType, Shape: slices.Clone(shape)}
	what := "one value"
	if len(sizes) > 0 {
		what = "the shape " + formatShape(sizes)
	}
	return fmt.Errorf("%v has %s, which does not fit a row of %s %q, %v", b.column, what, b.role, b.spec.Name, spec)
}

func (b *binding) mismatch(f field, hint string) error {
	if hint != "" {
		hint = ": " + hint
	}
	return fmt.Errorf("%s, of type %v, does not suit %s %q, %v%s", f.label, f.typ, b.role, b.spec.Name, b.spec, hint)
}
