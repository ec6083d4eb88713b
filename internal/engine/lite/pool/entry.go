package pool

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/tfgopher/tfgopher/internal/formats/tflite"
)

// An entry is what the pool keeps of a signature.
type entry struct {
	index int
	// LiteRT gives each tensor one buffer. So outputs holds only what operators compute,
	// each once, and results says where the signature's outputs are.
	inputs, outputs []tflite.Tensor
	results         []result
	// room is how many bytes to allow each output, if it has outgrown a buffer during a run.
	room []atomic.Int64
	// For the shapes in the file: the bytes of all inputs, and of the largest tensor that is computed.
	inputBytes, largestBytes int
}

// A result is a constant, or the index of a buffer among those of the inputs and then the outputs.
type result struct {
	buffer   int
	constant *Tensor
}

// newEntry also returns the signature for LiteRT, and gives g the inputs and outputs of that, in
// its order. Its names sort in that order too, so every way in which LiteRT numbers them agrees.
func newEntry(index int, s tflite.Signature, g *tflite.Subgraph) (*entry, tflite.Signature) {
	e := &entry{index: index}
	plain := tflite.Signature{Key: sortedName(index), Subgraph: s.Subgraph}
	buffers := map[int]int{}
	add := func(tensor int, kept *[]tflite.Tensor, ports *[]tflite.Port, indexes *[]int) {
		buffers[tensor] = len(buffers)
		*kept, *indexes = append(*kept, g.Tensors[tensor]), append(*indexes, tensor)
		*ports = append(*ports, tflite.Port{Name: sortedName(len(buffers)), Tensor: tensor})
	}
	g.Inputs, g.Outputs = nil, nil
	for _, port := range s.Inputs {
		add(port.Tensor, &e.inputs, &plain.Inputs, &g.Inputs)
		e.inputBytes += bytesOf(g.Tensors[port.Tensor])
	}
	for _, port := range s.Outputs {
		if t := g.Tensors[port.Tensor]; len(t.Data) > 0 {
			e.results = append(e.results, result{constant: &Tensor{t.Shape, bytes.Clone(t.Data)}})
			continue
		}
		if _, seen := buffers[port.Tensor]; !seen {
			add(port.Tensor, &e.outputs, &plain.Outputs, &g.Outputs)
		}
		e.results = append(e.results, result{buffer: buffers[port.Tensor]})
	}
	for _, t := range g.Tensors {
		if len(t.Data) == 0 {
			e.largestBytes = max(e.largestBytes, bytesOf(t))
		}
	}
	e.room = make([]atomic.Int64, len(e.outputs))
	return e, plain
}

func sortedName(i int) string { return fmt.Sprintf("%07d", i) }

func bytesOf(t tflite.Tensor) int {
	size, _ := t.Type.Bytes(t.Shape)
	return size
}

func (e *entry) check(inputs []Tensor) error {
	if len(inputs) != len(e.inputs) {
		return fmt.Errorf("got %d inputs, expected %d", len(inputs), len(e.inputs))
	}
	for i, input := range inputs {
		want := &e.inputs[i]
		size, ok := want.Type.Bytes(input.Shape)
		if !ok || !tflite.Fits(input.Shape, want.Dims()) {
			return fmt.Errorf("input %d has shape %v, expected %v", i, slices.Clone(input.Shape), want.Dims())
		}
		if len(input.Data) != size {
			return fmt.Errorf("input %d has %d bytes, and %v %v takes %d", i, len(input.Data), want.Type, slices.Clone(input.Shape), size)
		}
	}
	return nil
}

// workingBytes estimates an instance's memory, which LiteRT does not tell. A few tensors are
// alive at a time, and they grow as the inputs do.
func (e *entry) workingBytes(inputs []Tensor) int {
	const alive = 3
	size := 0
	for _, input := range inputs {
		size += len(input.Data)
	}
	return size + int(min(alive*float64(e.largestBytes)*float64(size+1)/float64(e.inputBytes+1), 1<<40))
}
