package lite

import (
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/formats/tflite"
	"github.com/tfgopher/tfgopher/internal/xslices"
)

func init() {
	define("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", lowerProduct)
	defineFloat("Einsum", lowerEinsum)
}

// A term is an operand of a contraction, with a label for each axis.
type term struct {
	*engine.Tensor
	labels []rune
}

// stackLabels are labels for the axes that an ellipsis stands for, which line up from the last.
func stackLabels(count int) string { return "0123456789"[10-count:] }

func lowerProduct(g *graph, n *engine.Node) emitter {
	x, y, rank := n.Inputs[0], n.Inputs[1], len(n.Outputs[0].Shape())
	isFloat := func(t *engine.Tensor) bool { return t.DType() == engine.Float32 && len(t.Shape()) >= 2 }
	if !isFloat(x) || !isFloat(y) || !isFloat(n.Outputs[0]) {
		return nil
	}
	left, right := "mk", "kn"
	if n.Bool("transpose_a") || n.Bool("adj_x") {
		left = "km"
	}
	if n.Bool("transpose_b") || n.Bool("adj_y") {
		right = "nk"
	}
	return contract(g,
		term{x, []rune(stackLabels(len(x.Shape())-2) + left)}, term{y, []rune(stackLabels(len(y.Shape())-2) + right)}, []rune(stackLabels(rank-2)+"mn"))
}

func lowerEinsum(g *graph, n *engine.Node) emitter {
	operands, result, _ := strings.Cut(n.Str("equation"), "->")
	left, right, _ := strings.Cut(operands, ",")
	if len(n.Inputs) != 2 || strings.ContainsAny(n.Str("equation"), stackLabels(10)+" ") {
		return nil
	}
	labels := func(text string, t *engine.Tensor) []rune {
		return []rune(strings.Replace(text, "...", stackLabels(max(len(t.Shape())-len(text)+len("..."), 0)), 1))
	}
	return contract(g, term{n.Inputs[0], labels(left, n.Inputs[0])}, term{n.Inputs[1], labels(right, n.Inputs[1])}, labels(result, n.Outputs[0]))
}

// A contraction sorts the labels of a product by their part in it.
type contraction struct {
	stacked, rows, columns, summed []rune
	sizes                          map[rune]int
}

// sortLabels is false for anything but a plain product: a diagonal, a sum over one operand, or broadcasting.
func sortLabels(x, y term, result []rune) (c contraction, plain bool) {
	c.sizes = map[rune]int{}
	for _, t := range []term{x, y} {
		if len(t.labels) != len(t.Shape()) {
			return c, false
		}
		for axis, label := range t.labels {
			if size := c.sizes[label]; size != 0 && size != t.Shape()[axis] || slices.Contains(t.labels[:axis], label) {
				return c, false
			}
			c.sizes[label] = t.Shape()[axis]
		}
	}
	for i, label := range result {
		switch inX, inY := slices.Contains(x.labels, label), slices.Contains(y.labels, label); {
		case slices.Contains(result[:i], label) || !inX && !inY:
			return c, false
		case inX && inY:
			c.stacked = append(c.stacked, label)
		case inX:
			c.rows = append(c.rows, label)
		default:
			c.columns = append(c.columns, label)
		}
	}
	c.summed = slices.DeleteFunc(slices.Clone(x.labels), func(label rune) bool {
		return slices.Contains(result, label) || !slices.Contains(y.labels, label)
	})
	return c, len(result)+len(c.summed) == len(c.sizes)
}

func (c contraction) shape(labels []rune) []int {
	return xslices.Map(labels, func(label rune) int { return c.sizes[label] })
}

func (c contraction) size(labels []rune) int { return sizeOf(c.shape(labels)) }

// orderOf returns the transposition that leads from one order of labels to another.
func orderOf(from []rune, to ...[]rune) []int {
	return xslices.Map(slices.Concat(to...), func(label rune) int { return slices.Index(from, label) })
}

func contract(g *graph, x, y term, result []rune) emitter {
	endsInX := len(result) > 0 && !slices.Contains(y.labels, result[len(result)-1])
	if g.areFixed(x.Tensor) || endsInX && !g.areFixed(y.Tensor) {
		x, y = y, x
	}
	c, plain := sortLabels(x, y, result)
	if !plain || len(x.labels) == 0 || len(y.labels) == 0 {
		return nil
	}
	return one(func(b *builder) value {
		product := c.multiply
		if g.areFixed(y.Tensor) && len(c.stacked) == 0 {
			product = c.project
		}
		labels := slices.Concat(c.stacked, c.rows, c.columns)
		return b.transpose(product(b, b.transpose(b.value(x.Tensor), orderOf(x.labels, c.stacked, c.rows, c.summed)), y).as(c.shape(labels)), orderOf(labels, result))
	})
}

// project is a fully connected layer.
func (c contraction) project(b *builder, x value, weights term) value {
	depth, units := c.size(c.summed), c.size(c.columns)
	if x = b.asStored(x); x.shape[len(x.shape)-1] != depth || len(x.shape) < 2 {
		x = x.as([]int{c.size(c.rows), depth})
	}
	options := &tflite.FullyConnectedOptions{KeepNumDims: len(x.shape) > 2}
	l := b.newLayer(weights.Tensor, orderOf(weights.labels, c.columns, c.summed), []int{units, depth}, false, &options.FusedActivationFunction)
	return b.apply(l, tflite.OpFullyConnected, options, slices.Concat(x.shape[:len(x.shape)-1], []int{units}), b.shaped(x), l.weights)
}

func (c contraction) multiply(b *builder, x value, y term) value {
	stack, rows, depth, columns := c.shape(c.stacked), c.size(c.rows), c.size(c.summed), c.size(c.columns)
	if len(stack) == 0 || len(stack) > 2 {
		stack = []int{sizeOf(stack)}
	}
	matrices := func(height, width int) []int { return slices.Concat(stack, []int{height, width}) }
	// Its last axis stays where it is, which makes the transposition a copy of rows.
	flipped := slices.Contains(c.summed, y.labels[len(y.labels)-1]) && !b.areFixed(y.Tensor)
	order, shape := orderOf(y.labels, c.stacked, c.summed, c.columns), matrices(depth, columns)
	if flipped {
		order, shape = orderOf(y.labels, c.stacked, c.columns, c.summed), matrices(columns, depth)
	}
	right := b.transpose(b.value(y.Tensor), order).as(shape)
	return b.op(tflite.OpBatchMatmul, &tflite.BatchMatMulOptions{AdjY: flipped}, matrices(rows, columns), x.as(matrices(rows, depth)), right)
}
