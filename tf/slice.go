package tf

// An Index selects along one axis in [Tensor.Slice]. Positions are Go integers
// or integer scalars, and negative ones count from the end. The zero value
// is [All].
type Index struct {
	kind              indexKind
	start, stop, step Operand // nil where Python would leave it out
}

type indexKind int

const (
	spanIndex indexKind = iota
	singleIndex
	newAxisIndex
	ellipsisIndex
)

// maxIndices is how many indices fit the masks of StridedSlice.
const maxIndices = 31

var (
	// All keeps a whole axis: ":" in NumPy.
	All = Index{}
	// NewAxis inserts an axis of size 1.
	NewAxis = Index{kind: newAxisIndex}
	// Ellipsis keeps as many whole axes as the other indices leave: "...".
	Ellipsis = Index{kind: ellipsisIndex}
)

// At takes one position and drops the axis.
func At(position Operand) Index { return Index{kind: singleIndex, start: position} }

// Span keeps the positions from start up to but without stop: "start:stop".
func Span(start, stop Operand) Index { return Index{start: start, stop: stop} }

// From keeps the positions from start to the end: "start:".
func From(start Operand) Index { return Index{start: start} }

// To keeps the positions before stop: ":stop".
func To(stop Operand) Index { return Index{stop: stop} }

// Step keeps every nth position of a span, backwards if n is negative.
func (i Index) Step(n Operand) Index {
	i.step = n
	return i
}

// Slice selects a part of t as NumPy's brackets do. Axes beyond the last
// index are kept whole.
//
//	x.Slice(tf.All, tf.At(-1), tf.Span(1, 3), tf.All.Step(-1)) // x[:, -1, 1:3, ::-1]
func (t *Tensor) Slice(indices ...Index) *Tensor {
	if len(indices) > maxIndices {
		return t.refuse("Slice takes at most %d indices, got %d", maxIndices, len(indices))
	}
	if len(indices) == 0 {
		return rawIdentity(t)
	}
	var starts, stops, steps []Operand
	var noStart, noStop int
	var ofKind [ellipsisIndex + 1]int
	for axis, index := range indices {
		bit := 1 << axis
		ofKind[index.kind] |= bit
		if index.kind != spanIndex && index.step != nil {
			return t.refuse("Slice: index %d is not a span, so it cannot have a Step", axis)
		}
		switch index.kind {
		case singleIndex:
			index.stop = successor(index.start)
		case spanIndex:
			if index.start == nil {
				noStart |= bit
			}
			if index.stop == nil {
				noStop |= bit
			}
		}
		starts = append(starts, orDefault(index.start, 0))
		stops = append(stops, orDefault(index.stop, 0))
		steps = append(steps, orDefault(index.step, 1))
	}
	return rawStridedSlice(t, ShapeOf(starts...), ShapeOf(stops...), ShapeOf(steps...),
		withAttr("begin_mask", noStart),
		withAttr("end_mask", noStop),
		withAttr("shrink_axis_mask", ofKind[singleIndex]),
		withAttr("new_axis_mask", ofKind[newAxisIndex]),
		withAttr("ellipsis_mask", ofKind[ellipsisIndex]))
}

func successor(position Operand) Operand {
	if i, ok := position.(int); ok {
		return i + 1
	}
	return asIndex(position).Add(1)
}

func orDefault(v Operand, fallback int) Operand {
	if v == nil {
		return fallback
	}
	return v
}
