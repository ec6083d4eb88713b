package tflite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// LiteRT's limits.
const (
	MaxFileBytes = math.MaxInt32
	MaxElements  = math.MaxInt32
	MaxRank      = 8
	maxNesting   = 32 // of subgraphs that call each other
)

// Check returns the first fault in the model's structure: an index out of range, a constant of
// the wrong size, a tensor that is read before it is written, a subgraph that calls itself and the
// like. Whether an operator suits its operands is for LiteRT to say.
func (m *Model) Check() error {
	if len(m.Subgraphs) == 0 {
		return errors.New("the model has no subgraph")
	}
	for i, g := range m.Subgraphs {
		if err := g.check(); err != nil {
			return fmt.Errorf("subgraph %d: %w", i, err)
		}
	}
	heights := make([]int, len(m.Subgraphs))
	for i := range m.Subgraphs {
		if err := m.checkCalls(i, 1, heights); err != nil {
			return err
		}
	}
	keys := map[string]bool{}
	for _, s := range m.Signatures {
		if err := m.checkSignature(s); err != nil {
			return fmt.Errorf("signature %q: %w", s.Key, err)
		}
		if keys[s.Key] {
			return fmt.Errorf("two signatures have the key %q", s.Key)
		}
		keys[s.Key] = true
	}
	return nil
}

func (g *Subgraph) check() error {
	defined := make([]bool, len(g.Tensors))
	for i := range g.Tensors {
		t := &g.Tensors[i]
		if err := t.check(); err != nil {
			return fmt.Errorf("tensor %d (%q): %w", i, t.Name, err)
		}
		defined[i] = len(t.Data) > 0 || t.Variable
	}
	define := func(tensors []int) error {
		for _, t := range tensors {
			if !within(t, len(defined)) || defined[t] {
				return fmt.Errorf("tensor %d does not exist, or has a value already", t)
			}
			defined[t] = true
		}
		return nil
	}
	use := func(tensors []int, optional bool) error {
		for _, t := range tensors {
			if optional && t == Omitted {
				continue
			}
			// An empty constant has no data to show for itself.
			if !within(t, len(defined)) || !defined[t] && !slices.Contains(g.Tensors[t].Shape, 0) {
				return fmt.Errorf("tensor %d does not exist, or has no value yet", t)
			}
		}
		return nil
	}
	if err := define(g.Inputs); err != nil {
		return fmt.Errorf("inputs: %w", err)
	}
	for i, op := range g.Operators {
		if err := errors.Join(op.check(len(g.Tensors)), use(op.Inputs, true), define(op.Outputs)); err != nil {
			return fmt.Errorf("operator %d (%v): %w", i, op.Code, err)
		}
	}
	if err := use(g.Outputs, false); err != nil {
		return fmt.Errorf("outputs: %w", err)
	}
	return nil
}

func (op Operator) check(tensors int) error {
	if !within(int(op.Code), len(builtinNames)) {
		return errors.New("it is newer than this version of LiteRT")
	}
	if slices.ContainsFunc(op.Intermediates, func(t int) bool { return !within(t, tensors) }) {
		return errors.New("an intermediate tensor does not exist")
	}
	if _, ok := layoutOf(op.Options); !ok && op.Options != nil {
		return fmt.Errorf("its options are a %T, expected a pointer to a table of the schema", op.Options)
	}
	return nil
}

func (t *Tensor) check() error {
	size, ok := t.Type.Bytes(t.Shape)
	switch {
	case !within(int(t.Type), len(typeNames)):
		return fmt.Errorf("%v is unknown", t.Type)
	case !ok:
		return fmt.Errorf("the shape %v is negative, or past the limits of %d axes and %d elements", t.Shape[:min(len(t.Shape), MaxRank+1)], MaxRank, MaxElements)
	case t.ShapeSignature != nil && !Fits(t.Shape, t.ShapeSignature):
		return fmt.Errorf("the shape %v does not fit its signature", t.Shape)
	case len(t.Data) == 0:
	case t.Variable:
		return errors.New("it is both a variable and a constant")
	case t.Type == String:
		return t.checkStrings()
	case len(t.Data) != size:
		return fmt.Errorf("it has %d bytes, and %v %v takes %d", len(t.Data), t.Type, t.Shape, size)
	}
	return t.checkQuantization()
}

// Fits reports whether shape is one of those that dims stands for, in which -1 is any size.
func Fits(shape, dims []int) bool {
	return slices.EqualFunc(shape, dims, func(size, dim int) bool { return size == dim || dim == -1 })
}

// checkStrings checks a count, the offsets of the strings, and that of their end.
func (t *Tensor) checkStrings() error {
	count, _ := Uint8.Bytes(t.Shape)
	word := func(i int) int { return int(binary.LittleEndian.Uint32(t.Data[4*i:])) }
	end := 4 * (count + 2)
	if len(t.Data) < end || word(0) != count {
		return fmt.Errorf("it does not hold %d strings", count)
	}
	for i := 1; i <= count+1; i++ {
		if word(i) < end || word(i) > len(t.Data) {
			return errors.New("a string lies outside it")
		}
		end = word(i)
	}
	return nil
}

func (t *Tensor) checkQuantization() error {
	q := t.Quantization
	switch {
	case q == nil:
	case len(q.Scale) == 0 || len(q.Scale) != len(q.ZeroPoint):
		return fmt.Errorf("it has %d scales and %d zero points", len(q.Scale), len(q.ZeroPoint))
	case len(q.Scale) > 1 && (!within(q.Axis, len(t.Shape)) || t.Shape[q.Axis] != len(q.Scale)):
		return fmt.Errorf("it has %d scales for axis %d of %v", len(q.Scale), q.Axis, t.Shape)
	case slices.ContainsFunc(q.Scale, func(s float32) bool { return !(s >= 0 && s <= math.MaxFloat32) }):
		return errors.New("a scale is negative or not finite")
	}
	return nil
}

// checkCalls notes in heights how deep the calls under each subgraph nest, so as to visit it once.
func (m *Model) checkCalls(subgraph, depth int, heights []int) error {
	if !within(subgraph, len(heights)) {
		return fmt.Errorf("an operator calls subgraph %d, and there are %d", subgraph, len(heights))
	}
	if depth+heights[subgraph] > maxNesting+1 {
		return fmt.Errorf("subgraph %d calls itself, or calls nest past the limit of %d", subgraph, maxNesting)
	}
	if heights[subgraph] > 0 {
		return nil
	}
	height := 1
	for _, op := range m.Subgraphs[subgraph].Operators {
		for _, callee := range op.Callees() {
			if err := m.checkCalls(callee, depth+1, heights); err != nil {
				return err
			}
			height = max(height, heights[callee]+1)
		}
	}
	heights[subgraph] = height
	return nil
}

func (m *Model) checkSignature(s Signature) error {
	if !within(s.Subgraph, len(m.Subgraphs)) {
		return fmt.Errorf("there is no subgraph %d", s.Subgraph)
	}
	g := m.Subgraphs[s.Subgraph]
	var inputs []int
	for _, port := range s.Inputs {
		inputs = append(inputs, port.Tensor)
	}
	if slices.Sort(inputs); !slices.Equal(inputs, slices.Sorted(slices.Values(g.Inputs))) {
		return errors.New("its inputs are not those of its subgraph")
	}
	outputs := slices.Sorted(slices.Values(g.Outputs))
	for _, port := range s.Outputs {
		if _, found := slices.BinarySearch(outputs, port.Tensor); !found {
			return fmt.Errorf("%q is not an output of its subgraph", port.Name)
		}
	}
	return nil
}
