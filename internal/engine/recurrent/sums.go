package recurrent

import (
	"slices"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
)

// columns are as many as a cell has units, from one on along the last axis of a weight.
type columns struct {
	of   *engine.Tensor
	from int
}

// A product is a matrix times some columns.
type product struct {
	left *engine.Tensor
	columns
}

// A sum is what goes into a gate, sorted by kind.
type sum struct {
	ofInput  []product // whose left is the whole sequence
	products []product
	biases   []columns
	others   []*engine.Tensor
}

// sumOf takes apart a matrix of so many columns, however its terms were added and split.
func (l *loop) sumOf(t *engine.Tensor, units int) (sum, bool) {
	c := collector{loop: l, units: units}
	ok := t.Shape().Rank() == 2 && width(t) == units && c.add(t, 0)
	return c.sum, ok
}

func width(t *engine.Tensor) int { return t.Shape().Dim(-1) }

type collector struct {
	*loop
	sum
	units int
}

// add adds the columns of t from one on, and reports whether it understood them.
func (c *collector) add(t *engine.Tensor, from int) bool {
	if width(t) < from+c.units {
		return false
	}
	if t = unwrapped(t); !c.varies(t) {
		return c.addBias(t, from)
	}
	n, index := t.Producer()
	switch n.Op {
	case "Add", "AddV2", "BiasAdd": // which has the channels of a matrix last, in either format
		return c.add(n.Inputs[0], from) && c.add(n.Inputs[1], from) && width(n.Inputs[0]) == width(n.Inputs[1])
	case "Split":
		return c.addPart(n.Inputs[1], n.Inputs[0], n.Outputs[:index], from)
	case "SplitV":
		return c.addPart(n.Inputs[0], n.Inputs[2], n.Outputs[:index], from)
	case "StridedSlice":
		start, ok := c.firstColumn(n)
		return ok && c.add(n.Inputs[0], start+from)
	case "MatMul":
		if !isPlainProduct(n) || c.varies(n.Inputs[1]) {
			return false
		}
		left, weight := withoutOnes(n.Inputs[0]), columns{n.Inputs[1], from}
		if x := c.sequenceOf(left); x != nil {
			c.ofInput = append(c.ofInput, product{x, weight})
			return c.hasRowPerIteration(x)
		}
		c.products = append(c.products, product{left, weight})
		return true
	case "TensorListGetItem":
		rows := c.sequenceOf(t)
		return rows != nil && c.hasRowPerIteration(rows) && c.addSequence(rows, from)
	}
	c.others = append(c.others, t)
	return width(t) == c.units
}

func isPlainProduct(n *engine.Node) bool {
	return n != nil && n.Op == "MatMul" && !n.Bool("transpose_a") && !n.Bool("transpose_b") && n.Inputs[1].Shape().Known()
}

// withoutOnes drops the dropout mask that Keras 2 multiplies by even when it is all ones.
func withoutOnes(t *engine.Tensor) *engine.Tensor {
	eitherOrder(madeBy(t, "Mul"), func(x, ones *engine.Tensor) bool {
		fits := isFilledWith(ones, 1) && ones.Shape().Rank() == 2 && x.Shape().Equal(t.Shape())
		if fits {
			t = x
		}
		return fits
	})
	return t
}

func (c *collector) addBias(t *engine.Tensor, from int) bool {
	c.biases = append(c.biases, columns{t, from})
	return t.Shape().Rank() == 1
}

func (c *collector) addPart(whole, axis *engine.Tensor, before []*engine.Tensor, from int) bool {
	for _, part := range before {
		if width(part) < 0 {
			return false
		}
		from += width(part)
	}
	return whole.Shape().Rank() == 2 && !c.varies(axis) && (isInt(axis, 1) || isInt(axis, -1)) && c.add(whole, from)
}

// firstColumn returns where a StridedSlice starts, if it takes a range of a matrix's columns.
func (c *collector) firstColumn(n *engine.Node) (int, bool) {
	begin := staticInts(n.Inputs[1])
	allRows := n.Int("ellipsis_mask") == 1 || n.Int("ellipsis_mask") == 0 && n.Int("begin_mask")&n.Int("end_mask")&1 == 1
	if n.Inputs[0].Shape().Rank() != 2 || slices.ContainsFunc(n.Inputs[1:], c.varies) || !allRows || len(begin) != 2 ||
		n.Int("new_axis_mask")|n.Int("shrink_axis_mask") != 0 || !slices.Equal(staticInts(n.Inputs[3]), []int{1, 1}) {
		return 0, false
	}
	if n.Int("begin_mask")&2 != 0 {
		return 0, true
	}
	return begin[1], begin[1] >= 0
}

// addSequence adds the rows of what was computed for all steps before the loop, as our layers do.
func (c *collector) addSequence(rows *engine.Tensor, from int) bool {
	if spread := madeBy(rows, "BroadcastTo"); spread != nil {
		return isFilledWith(spread[0], 0) || width(spread[0]) == width(rows) && c.addBias(spread[0], from)
	}
	reshaped := madeBy(rows, "Reshape")
	if reshaped == nil || width(reshaped[0]) != width(rows) {
		return false
	}
	merged := reshaped[0]
	if biased := madeBy(merged, "BiasAdd"); biased != nil && c.addBias(biased[1], from) {
		merged = biased[0]
	}
	n, _ := unwrapped(merged).Producer()
	if !isPlainProduct(n) || madeBy(n.Inputs[0], "Reshape") == nil {
		return false
	}
	x := madeBy(n.Inputs[0], "Reshape")[0]
	c.ofInput = append(c.ofInput, product{x, columns{n.Inputs[1], from}})
	return c.hasRowPerIteration(x) && sizeOfAxis(x, 1) == sizeOfAxis(rows, 1) && width(x) == n.Inputs[1].Shape()[0]
}

// join returns the columns of all gates side by side.
func (b builder) join(gates []columns, units int) *engine.Tensor {
	whole := gates[0].of
	inOrder := width(whole) == len(gates)*units
	for i, gate := range gates {
		inOrder = inOrder && same(gate.of, whole) && gate.from == i*units
	}
	if inOrder {
		return whole
	}
	var parts []*engine.Tensor
	for _, gate := range gates {
		parts = append(parts, b.slice(gate, units))
	}
	return b.concat(parts)
}

func (b builder) slice(c columns, units int) *engine.Tensor {
	begin, size := make([]int, c.of.Shape().Rank()), slices.Clone(c.of.Shape())
	begin[len(begin)-1], size[len(size)-1] = c.from, units
	return b.op("Slice", c.of, engine.Int32s(begin...), engine.Int32s(size...))
}

func (b builder) concat(parts []*engine.Tensor) *engine.Tensor {
	if len(parts) == 1 {
		return parts[0]
	}
	return engine.Call{Op: "ConcatV2", Scope: b.scope, Inputs: append(parts, engine.Int32Scalar(-1)), Lists: []int{len(parts)}}.One()
}

// joinBiases is join for gates that have any number of biases each.
func (b builder) joinBiases(gates [][]columns, units int) *engine.Tensor {
	if !slices.ContainsFunc(gates, func(biases []columns) bool { return len(biases) != 1 }) {
		return b.join(slices.Concat(gates...), units)
	}
	parts := make([]*engine.Tensor, len(gates))
	for i, biases := range gates {
		parts[i] = engine.FromBytes(engine.Float32, []int{units}, base.AsBytes(make([]float32, units)))
		for _, bias := range biases {
			parts[i] = b.op("AddV2", parts[i], b.slice(bias, units))
		}
	}
	return b.concat(parts)
}
