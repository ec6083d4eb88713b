package rowwise

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// MaxElements is the size of the largest integer tensor whose elements are followed.
// Of a larger constant, only the shape is read.
const MaxElements = 32

// A fact is what is known of a tensor. It is immutable. A nil one stands for a tensor
// that is not computed, as in a branch that is never taken.
type fact struct {
	dtype tf.DType
	dims  []size // nil if the rank is unknown. One that has the batch size holds the rows.
	// outer is how often that axis runs through the batch: it is laid out as [outer, batch, rest].
	outer    size
	elements []size // of a small integer tensor, or of a constant bool
	mixedBy  *tfpb.NodeDef

	variable  libtf.Output // of a handle, for shape inference
	list      *list
	ofScalars bool // of a table's handle: each key and each value is one element
}

// A list is a tensor list, or the flow of a tensor array.
type list struct {
	length size
	item   *fact // covers all items, and is nil while there are none
}

// axis returns the axis that holds the rows, or -1.
func (f *fact) axis() int { return slices.IndexFunc(f.dims, size.hasBatch) }

// countsRows reports whether the tensor's values depend on the batch size.
func (f *fact) countsRows() bool { return slices.ContainsFunc(f.elements, size.hasBatch) }

func (f *fact) shared() bool {
	return f.mixedBy == nil && f.axis() < 0 && !f.countsRows() && (f.list == nil || f.list.item == nil || f.list.item.shared())
}

// wellFormed reports whether the batch size is a factor of the tensor's size at most once.
func (f *fact) wellFormed() bool { return strings.Count(product(f.dims...).symbols, batchSymbol) <= 1 }

func (f *fact) constants() ([]int, bool) {
	if f.elements == nil || slices.ContainsFunc(f.elements, func(s size) bool { return !s.isConstant() }) {
		return nil, false
	}
	return xslices.Map(f.elements, func(s size) int { return s.factor }), true
}

// static returns the shape as far as it is known before a run.
func (f *fact) static() tf.Shape {
	if f.dims == nil {
		return nil
	}
	return append(tf.Shape{}, xslices.Map(f.dims, func(s size) int {
		if s.isConstant() {
			return s.factor
		}
		return tf.Unknown
	})...)
}

func isSmallInteger(dtype tf.DType, shape tf.Shape) bool {
	return (dtype == tf.Int32 || dtype == tf.Int64 || dtype == tf.Bool) && shape.Size() >= 0 && shape.Size() <= MaxElements
}

// named returns the fact with a symbol for each of its sizes and small integers.
func (a *analysis) named(f *fact) *fact {
	if f == nil || f.mixedBy != nil {
		return f
	}
	named := *f
	if shape := f.static(); f.elements == nil && f.list == nil && isSmallInteger(f.dtype, shape) {
		named.elements = append([]size{}, slices.Repeat([]size{unknown}, shape.Size())...)
	}
	named.dims, named.elements = a.name(f.dims), a.name(named.elements)
	return &named
}

// join returns a fact that covers both, where def chooses between them or passes from one to the other.
func join(x, y *fact, def *tfpb.NodeDef) *fact {
	if x == nil || y == nil || x.equal(y) {
		return cmp.Or(x, y)
	}
	mixed := &fact{dtype: x.dtype, mixedBy: cmp.Or(x.mixedBy, y.mixedBy, def)}
	if x.mixedBy != nil || y.mixedBy != nil || (x.list == nil) != (y.list == nil) {
		return mixed
	}
	dims, dimsAgree := joinSizes(x.dims, y.dims)
	elements, elementsAgree := joinSizes(x.elements, y.elements)
	if !dimsAgree || !elementsAgree || x.axis() >= 0 && x.outer != y.outer {
		return mixed
	}
	joined := &fact{dtype: x.dtype, dims: dims, outer: x.outer, elements: elements}
	if x.list != nil {
		length, _ := joinSizes([]size{x.list.length}, []size{y.list.length})
		joined.list = &list{length[0], join(x.list.item, y.list.item, def)}
	}
	return joined
}

// joinSizes forgets the sizes that differ, and reports whether none of those has the batch size.
func joinSizes(x, y []size) (joined []size, ok bool) {
	if x == nil || y == nil || len(x) != len(y) {
		return nil, !slices.ContainsFunc(slices.Concat(x, y), size.hasBatch)
	}
	joined = slices.Clone(x)
	for i := range joined {
		if x[i] != y[i] {
			if joined[i] = unknown; x[i].hasBatch() || y[i].hasBatch() {
				return nil, false
			}
		}
	}
	return joined, true
}

func (f *fact) equal(other *fact) bool {
	if f == nil || other == nil || f == other {
		return f == other
	}
	same := func(x, y []size) bool { return (x == nil) == (y == nil) && slices.Equal(x, y) }
	sameList := f.list == other.list || f.list != nil && other.list != nil && f.list.length == other.list.length && f.list.item.equal(other.list.item)
	return sameList && f.mixedBy == other.mixedBy && f.variable == other.variable && f.ofScalars == other.ofScalars && same(f.dims, other.dims) &&
		same(f.elements, other.elements) && (f.axis() < 0 || f.outer == other.outer)
}
