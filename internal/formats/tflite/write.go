package tflite

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"reflect"

	flatbuffers "github.com/google/flatbuffers/go"
)

const (
	identifier    = "TFL3"
	schemaVersion = 3
	// alignment is that of each constant in the file. As many bytes follow the last, since kernels read past an end.
	alignment = 64
)

type offset = flatbuffers.UOffsetT

// Write checks the model and writes its file. The constants follow the rest, and go to w
// straight from the tensors' Data.
func (m *Model) Write(w io.Writer) error {
	if err := m.Check(); err != nil {
		return err
	}
	e := &encoder{Builder: flatbuffers.NewBuilder(1 << 12), bufferOf: map[identity]int{}, codeOf: map[opcode]int{}}
	head, references := e.model(m)
	starts, end := make([]int, len(e.constants)), len(head)
	for i, data := range e.constants {
		starts[i] = (end + flatbuffers.SizeUOffsetT + alignment - 1) &^ (alignment - 1)
		end = starts[i] + len(data)
		at := len(head) - int(references[i])
		binary.LittleEndian.PutUint32(head[at:], uint32(starts[i]-flatbuffers.SizeUOffsetT-at))
	}
	if end+alignment >= MaxFileBytes {
		return fmt.Errorf("the model takes %d bytes, and the limit of a .tflite file is %d", end+alignment, MaxFileBytes)
	}
	out := bufio.NewWriter(w) // It keeps its first error, and passes large slices through.
	_, _ = out.Write(head)
	end = len(head)
	for i, data := range e.constants {
		padding := make([]byte, starts[i]-end-flatbuffers.SizeUOffsetT)
		_, _ = out.Write(binary.LittleEndian.AppendUint32(padding, uint32(len(data))))
		_, _ = out.Write(data)
		end = starts[i] + len(data)
	}
	_, _ = out.Write(make([]byte, alignment))
	return out.Flush()
}

// An encoder builds all of a file but its constants. The numbers of slots are the schema's.
type encoder struct {
	*flatbuffers.Builder
	constants [][]byte
	bufferOf  map[identity]int
	codes     []opcode
	codeOf    map[opcode]int
}

type identity struct {
	first *byte
	size  int
}

type opcode struct {
	code    Builtin
	version int
	custom  string
}

// model also returns where, from the end, each constant's reference is still to be filled in.
func (e *encoder) model(m *Model) (head []byte, references []offset) {
	subgraphs := tables(e, m.Subgraphs, e.subgraph)
	signatures := tables(e, m.Signatures, e.signature)
	codes := tables(e, e.codes, e.opcode)
	buffers := tables(e, append([][]byte{nil}, e.constants...), func(data []byte) offset {
		e.StartObject(1)
		if data != nil {
			e.PrependUint32(0)
			e.Slot(0)
			references = append(references, e.Offset())
		}
		return e.EndObject()
	})
	e.start(8, slots{1: codes, 2: subgraphs, 3: e.CreateString(m.Description), 4: buffers, 7: signatures})
	e.PrependUint32Slot(0, schemaVersion, 0)
	e.FinishWithFileIdentifier(e.EndObject(), []byte(identifier))
	return e.FinishedBytes(), references
}

// slots holds a table's strings, vectors and tables, with 0 for none.
type slots []offset

func (e *encoder) start(count int, children slots) {
	e.StartObject(count)
	for slot, child := range children {
		e.PrependUOffsetTSlot(slot, child, 0)
	}
}

func tables[T any](e *encoder, items []T, encode func(T) offset) offset {
	offsets := make([]offset, len(items))
	for i, item := range items {
		offsets[i] = encode(item)
	}
	return e.CreateVectorOfTables(offsets)
}

// vector takes a slice of numbers of a fixed size.
func (e *encoder) vector(numbers any) offset {
	v := reflect.ValueOf(numbers)
	size := int(v.Type().Elem().Size())
	data, _ := binary.Append(nil, binary.LittleEndian, numbers)
	e.StartVector(size, v.Len(), size)
	for i := len(data) - 1; i >= 0; i-- {
		e.PlaceByte(data[i])
	}
	return e.EndVector(v.Len())
}

func (e *encoder) ints(values []int) offset { return e.vector(convert[int32](values)) }

func (e *encoder) intsIfAny(values []int) offset {
	if len(values) == 0 {
		return 0
	}
	return e.ints(values)
}

func (e *encoder) subgraph(g *Subgraph) offset {
	e.start(5, slots{tables(e, g.Tensors, e.tensor), e.ints(g.Inputs), e.ints(g.Outputs), tables(e, g.Operators, e.operator), e.CreateString(g.Name)})
	return e.EndObject()
}

func (e *encoder) tensor(t Tensor) offset {
	e.start(9, slots{0: e.ints(t.Shape), 3: e.CreateString(t.Name), 4: e.quantization(t.Quantization), 7: e.intsIfAny(t.ShapeSignature)})
	e.PrependUint32Slot(2, uint32(e.buffer(t.Data)), 0)
	e.PrependInt8Slot(1, int8(t.Type), 0)
	e.PrependBoolSlot(5, t.Variable, false)
	e.PrependBoolSlot(8, !t.Unranked, false)
	return e.EndObject()
}

// buffer returns the index of data's buffer. The first buffer is empty.
func (e *encoder) buffer(data []byte) int {
	if len(data) == 0 {
		return 0
	}
	id := identity{&data[0], len(data)}
	if e.bufferOf[id] == 0 {
		e.constants = append(e.constants, data)
		e.bufferOf[id] = len(e.constants)
	}
	return e.bufferOf[id]
}

func (e *encoder) quantization(q *Quantization) offset {
	if q == nil {
		return 0
	}
	e.start(7, slots{2: e.vector(q.Scale), 3: e.vector(q.ZeroPoint)})
	e.PrependInt32Slot(6, int32(q.Axis), 0)
	return e.EndObject()
}

func (e *encoder) operator(op Operator) offset {
	code := opcode{op.Code, max(op.Version, 1), op.CustomCode}
	if _, seen := e.codeOf[code]; !seen {
		e.codeOf[code] = len(e.codes)
		e.codes = append(e.codes, code)
	}
	children := slots{1: e.ints(op.Inputs), 2: e.ints(op.Outputs), 8: e.intsIfAny(op.Intermediates), 12: 0}
	l, hasOptions := layoutOf(op.Options)
	if hasOptions {
		children[unionSlots[l.union]+1] = e.options(l, reflect.ValueOf(op.Options).Elem())
	}
	e.start(len(children), children)
	e.PrependUint32Slot(0, uint32(e.codeOf[code]), 0)
	e.PrependUint8Slot(unionSlots[l.union], uint8(l.tag), 0)
	return e.EndObject()
}

func (e *encoder) options(l layout, options reflect.Value) offset {
	children := make(slots, l.slots)
	for i, field := range l.fields {
		switch v := options.Field(i); {
		case v.Kind() == reflect.String:
			children[field.slot] = e.CreateString(v.String())
		case v.Kind() == reflect.Slice && !v.IsNil():
			children[field.slot] = e.vector(v.Interface())
		}
	}
	e.start(l.slots, children)
	for i, field := range l.fields {
		switch v := options.Field(i); v.Kind() {
		case reflect.Bool:
			e.PrependBoolSlot(field.slot, v.Bool(), field.absent != 0)
		case reflect.Int8:
			e.PrependInt8Slot(field.slot, int8(v.Int()), int8(field.absent))
		case reflect.Int32:
			e.PrependInt32Slot(field.slot, int32(v.Int()), int32(field.absent))
		case reflect.Int64:
			e.PrependInt64Slot(field.slot, v.Int(), field.absent)
		case reflect.Uint32:
			e.PrependUint32Slot(field.slot, uint32(v.Uint()), uint32(field.absent))
		case reflect.Float32:
			e.PrependFloat32Slot(field.slot, float32(v.Float()), float32(field.absent))
		}
	}
	return e.EndObject()
}

func (e *encoder) opcode(c opcode) offset {
	var custom offset
	if c.custom != "" {
		custom = e.CreateString(c.custom)
	}
	e.start(4, slots{1: custom})
	e.PrependInt32Slot(2, int32(c.version), 1)
	e.PrependInt32Slot(3, int32(c.code), 0)
	e.PrependInt8Slot(0, int8(min(c.code, OpPlaceholderForGreaterOpCodes)), 0) // for older runtimes
	return e.EndObject()
}

func (e *encoder) signature(s Signature) offset {
	e.start(5, slots{tables(e, s.Inputs, e.port), tables(e, s.Outputs, e.port), e.CreateString(s.Key)})
	e.PrependUint32Slot(4, uint32(s.Subgraph), 0)
	return e.EndObject()
}

func (e *encoder) port(p Port) offset {
	e.start(2, slots{e.CreateString(p.Name)})
	e.PrependUint32Slot(1, uint32(p.Tensor), 0)
	return e.EndObject()
}
