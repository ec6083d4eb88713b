package tflite

import (
	"fmt"
	"strings"
)

// A Model is the content of a .tflite file.
type Model struct {
	// Subgraphs holds the main graph first. Operators such as WHILE name others by index.
	Subgraphs []*Subgraph
	// Signatures may be empty. See [Model.EntryPoints].
	Signatures  []Signature
	Description string
}

// A Subgraph is a function. Its tensors are named by their indexes in Tensors.
type Subgraph struct {
	Name            string
	Tensors         []Tensor
	Operators       []Operator // in the order in which they run
	Inputs, Outputs []int
}

// A Tensor is an input, a constant or the result of an operator.
type Tensor struct {
	Name string
	Type Type
	// Shape has no unknown sizes. Where a size may vary it holds an example, usually 1.
	Shape []int
	// ShapeSignature is Shape with -1 for each size that may vary, or nil if none may.
	ShapeSignature []int
	// Unranked says that an empty Shape is unknown, rather than a scalar's. Old files do not tell the two apart.
	Unranked bool
	// Data makes the tensor a constant: its elements in row-major order, little-endian.
	// It is never changed. Tensors that hold the very same slice share it in the file.
	Data         []byte
	Quantization *Quantization
	// Variable marks the state of a recurrent operator, which lasts from one run to the next.
	Variable bool
}

// Quantization says that the integer q stands for Scale * (q - ZeroPoint). There is one
// of each for the whole tensor, or one for each index of Axis.
type Quantization struct {
	Scale     []float32
	ZeroPoint []int64
	Axis      int
}

// Omitted stands for an optional input that an operator is not given, such as a bias.
const Omitted = -1

// An Operator is one step of a subgraph.
type Operator struct {
	Code Builtin
	// Version is that of the operator's definition, which a runtime must have. Zero means 1.
	Version         int
	Inputs, Outputs []int
	// Options is nil, or points to the operator's struct of options, such as a [Conv2DOptions].
	Options any
	// Intermediates are tensors that only carry the scales of a quantized recurrent operator.
	Intermediates []int
	// CustomCode names an operator whose Code is [OpCustom]. Its options are not kept.
	CustomCode string
}

// A Signature gives names to a subgraph and to its inputs and outputs.
type Signature struct {
	Key             string
	Subgraph        int
	Inputs, Outputs []Port
}

// A Port is a signature's name for a tensor of its subgraph.
type Port struct {
	Name   string
	Tensor int
}

// AddTensor appends t and returns its index.
func (g *Subgraph) AddTensor(t Tensor) int {
	g.Tensors = append(g.Tensors, t)
	return len(g.Tensors) - 1
}

// AddOperator appends an operator. See [Operator] for the arguments.
func (g *Subgraph) AddOperator(code Builtin, options any, inputs []int, outputs ...int) {
	g.Operators = append(g.Operators, Operator{Code: code, Options: options, Inputs: inputs, Outputs: outputs})
}

// EntryPoints returns the signatures. A model that has none gets one, with no key, for its
// main graph and under its tensors' names, which may be empty or equal. The model must be valid.
func (m *Model) EntryPoints() []Signature {
	if len(m.Signatures) > 0 {
		return m.Signatures
	}
	g := m.Subgraphs[0]
	ports := func(tensors []int) (named []Port) {
		for _, t := range tensors {
			named = append(named, Port{g.Tensors[t].Name, t})
		}
		return named
	}
	return []Signature{{Inputs: ports(g.Inputs), Outputs: ports(g.Outputs)}}
}

// Dims returns the shape with -1 for each size that may vary.
func (t *Tensor) Dims() []int {
	if t.ShapeSignature != nil {
		return t.ShapeSignature
	}
	return t.Shape
}

// String returns the schema's name, such as CONV_2D.
func (b Builtin) String() string { return nameIn(builtinNames[:], int(b), "operator") }

// String returns a name such as float32.
func (t Type) String() string { return strings.ToLower(nameIn(typeNames[:], int(t), "type")) }

func nameIn(names []string, i int, kind string) string {
	if !within(i, len(names)) {
		return fmt.Sprint(kind, " ", i)
	}
	return names[i]
}

func within(i, n int) bool { return i >= 0 && i < n }

// bits is 0 for a type whose elements have no fixed size.
func (t Type) bits() int {
	switch t {
	case Int2:
		return 2
	case Int4, Uint4:
		return 4
	case Bool, Int8, Uint8, Float8E4m3fn, Float8E5m2:
		return 8
	case Int16, Uint16, Float16, Bfloat16:
		return 16
	case Int32, Uint32, Float32:
		return 32
	case Int64, Uint64, Float64, Complex64:
		return 64
	case Complex128:
		return 128
	}
	return 0
}

// Bytes returns the size of a tensor of this type, which is 0 for strings, resources and variants.
// It is false if a size is negative, or the tensor is past [MaxRank] or [MaxElements].
func (t Type) Bytes(shape []int) (int, bool) {
	elements, bound := 1, 1
	for _, size := range shape {
		if size < 0 || size > MaxElements/bound {
			return 0, false
		}
		elements, bound = elements*size, bound*max(size, 1)
	}
	return (elements*t.bits() + 7) / 8, len(shape) <= MaxRank
}
