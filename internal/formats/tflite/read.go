package tflite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
)

// ErrUnsupported is wrapped by the error of [Read] for a sound file that a [Model] cannot describe.
var ErrUnsupported = errors.New("not supported")

const (
	maxTables = 1 << 20 // tensors and operators together
	// MagicBytes is how much of a file [IsFile] needs.
	MagicBytes = 8
)

// IsFile reports whether a file that starts with head claims to be a .tflite file.
func IsFile(head []byte) bool {
	return len(head) >= MagicBytes && string(head[4:MagicBytes]) == identifier
}

// Read decodes and checks a file, in time and memory that its size bounds. The tensors' Data are parts of file.
func Read(file []byte) (*Model, error) {
	if !IsFile(file) {
		return nil, errors.New("not a .tflite file: it lacks the mark " + identifier)
	}
	d := &decoder{file: file, budget: 4*len(file) + 1<<16}
	root := d.tableAt(d.follow(0))
	if version := root.number(0, 4); d.err == nil && version != schemaVersion {
		return nil, fmt.Errorf("version %d of the schema is %w: expected %d", version, ErrUnsupported, schemaVersion)
	}
	r := &reader{codes: children(root, 1, readOpcode), buffers: children(root, 4, readBuffer)}
	m := &Model{Subgraphs: children(root, 2, r.subgraph), Signatures: children(root, 7, readSignature), Description: root.text(3)}
	if d.err != nil {
		return nil, d.err
	}
	if err := m.Check(); err != nil {
		return nil, err
	}
	return m, nil
}

// A reader holds the tables that tensors and operators refer to. The numbers of slots are the schema's.
type reader struct {
	codes   []opcode
	buffers [][]byte
	tables  int
}

func readOpcode(t table) opcode {
	code := max(Builtin(int8(t.number(0, 1))), Builtin(t.number(3, 4)))
	return opcode{code, max(int(int32(t.number(2, 4))), 1), t.text(1)}
}

func readBuffer(t table) []byte {
	_, data := t.vector(0, 1)
	if at := t.number(1, 8); at != 0 && at != 1 { // The data follow the flatbuffer.
		data = t.bytes(at, t.number(2, 8))
	}
	if !t.spend(len(data)) || len(data) == 0 {
		return nil
	}
	return data
}

func readSignature(t table) Signature {
	port := func(t table) Port { return Port{t.text(0), t.number(1, 4)} }
	return Signature{Inputs: children(t, 0, port), Outputs: children(t, 1, port), Key: t.text(2), Subgraph: t.number(4, 4)}
}

func (r *reader) subgraph(t table) *Subgraph {
	_, tensors := t.vector(0, 4)
	_, operators := t.vector(3, 4)
	if r.tables += (len(tensors) + len(operators)) / 4; r.tables > maxTables {
		t.fail(fmt.Errorf("the model is past the limit of %d tensors and operators", maxTables))
	}
	return &Subgraph{Tensors: children(t, 0, r.tensor), Inputs: t.ints(1), Outputs: t.ints(2), Operators: children(t, 3, r.operator), Name: t.text(4)}
}

func (r *reader) tensor(t table) Tensor {
	tensor := Tensor{Shape: t.ints(0), Type: Type(t.number(1, 1)), Name: t.text(3), Variable: t.number(5, 1) != 0, ShapeSignature: t.ints(7)}
	tensor.Unranked = len(tensor.Shape) == 0 && t.number(8, 1) == 0
	if buffer := t.number(2, 4); buffer >= max(len(r.buffers), 1) {
		t.fail(fmt.Errorf("tensor %q has buffer %d, and there are %d", tensor.Name, buffer, len(r.buffers)))
	} else if buffer > 0 {
		tensor.Data = r.buffers[buffer]
	}
	if tensor.Type == String {
		t.spend(len(tensor.Data) / 4) // Each use is checked.
	}
	q := t.child(4)
	if scale := numbers[float32](q, 2); scale != nil {
		tensor.Quantization = &Quantization{scale, numbers[int64](q, 3), int(int32(q.number(6, 4)))}
	}
	switch {
	case q.number(4, 1) != 0:
		t.fail(fmt.Errorf("tensor %q is quantized by blocks or in a custom way, which is %w", tensor.Name, ErrUnsupported))
	case t.has(6):
		t.fail(fmt.Errorf("tensor %q is sparse, which is %w", tensor.Name, ErrUnsupported))
	case t.number(10, 4) != 0:
		t.fail(fmt.Errorf("tensor %q is kept in another file, which is %w", tensor.Name, ErrUnsupported))
	}
	return tensor
}

func (r *reader) operator(t table) Operator {
	index := t.number(0, 4)
	if index >= len(r.codes) {
		t.fail(fmt.Errorf("an operator has code %d, and there are %d", index, len(r.codes)))
		return Operator{}
	}
	c := r.codes[index]
	op := Operator{Code: c.code, Version: c.version, CustomCode: c.custom, Inputs: t.ints(1), Outputs: t.ints(2), Intermediates: t.ints(8)}
	for union, slot := range unionSlots {
		switch tag := t.number(slot, 1); {
		case tag >= len(optionTables[union]):
			t.fail(fmt.Errorf("the options of %v are newer than this version of LiteRT, and %w", op.Code, ErrUnsupported))
		case tag != 0 && t.has(slot+1):
			op.Options = readOptions(t.child(slot+1), reflect.TypeOf(optionTables[union][tag]))
		}
	}
	return op
}

func readOptions(t table, pointer reflect.Type) any {
	options := reflect.New(pointer.Elem())
	for i, field := range layouts()[pointer].fields {
		v := options.Elem().Field(i)
		var data []byte
		switch {
		case v.Kind() == reflect.String:
			v.SetString(t.text(field.slot))
		case v.Kind() == reflect.Slice && t.has(field.slot):
			size := int(v.Type().Elem().Size())
			data = t.copied(field.slot, size)
			v.Set(reflect.MakeSlice(v.Type(), len(data)/size, len(data)/size))
		case t.has(field.slot):
			data = t.bytes(t.field(field.slot), int(v.Type().Size()))
		case field.absent != 0:
			data = binary.LittleEndian.AppendUint64(nil, uint64(field.absent))
		}
		if len(data) > 0 {
			if v.Kind() != reflect.Slice {
				v = v.Addr()
			}
			_, _ = binary.Decode(data, binary.LittleEndian, v.Interface()) // The sizes agree.
		}
	}
	return options.Interface()
}
