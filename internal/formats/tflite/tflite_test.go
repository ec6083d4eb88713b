package tflite

import (
	"bytes"
	"io"
	"math"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/google/go-cmp/cmp"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// sample has one of everything.
func sample() *Model {
	weights := []byte{1, 2, 3, 4, 5, 6}
	main := &Subgraph{Name: "main", Inputs: []int{0}, Outputs: []int{5}, Tensors: []Tensor{
		{Name: "x", Shape: []int{1, 3}, ShapeSignature: []int{-1, 3}},
		{Type: Int8, Shape: []int{2, 3}, Data: weights, Quantization: &Quantization{Scale: []float32{1, 2, 3}, ZeroPoint: []int64{0, -1, 1}, Axis: 1}},
		{Type: Uint8, Shape: []int{6}, Data: weights},
		{Type: String, Data: []byte("\x01\x00\x00\x00\x0c\x00\x00\x00\x0d\x00\x00\x00a")},
		{Shape: []int{1, 2}},
		{Unranked: true},
		{Shape: []int{2}, Variable: true},
	}, Operators: []Operator{
		{Code: OpFullyConnected, Version: 4, Inputs: []int{0, 1, Omitted}, Outputs: []int{4}, Options: &FullyConnectedOptions{KeepNumDims: true}, Intermediates: []int{6}},
		{Code: OpWhile, Version: 1, Inputs: []int{4}, Outputs: []int{5}, Options: &WhileOptions{CondSubgraphIndex: 1, BodySubgraphIndex: 1}},
	}}
	body := &Subgraph{Operators: []Operator{{Code: OpCustom, Version: 1, CustomCode: "Mine"}, {Code: OpGelu, Version: 2}}}
	return &Model{Description: "a sample", Subgraphs: []*Subgraph{main, body}, Signatures: []Signature{
		{Key: "run", Inputs: []Port{{"in", 0}}, Outputs: []Port{{"out", 5}}}, {Key: "body", Subgraph: 1},
	}}
}

func written(t testing.TB, m *Model) []byte {
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func wantRoundTrip(t *testing.T, m *Model) {
	t.Helper()
	got, err := Read(written(t, m))
	expect.NoError(t, err)
	if diff := cmp.Diff(m, got); diff != "" {
		t.Error(diff)
	}
}

func TestEveryTableOfOptionsIsReadAsWritten(t *testing.T) {
	m := sample()
	for pointer := range layouts() {
		ones := reflect.New(pointer.Elem())
		for _, v := range ones.Elem().Fields() {
			switch v.Kind() {
			case reflect.String:
				v.SetString("text")
			case reflect.Slice:
				v.Set(reflect.MakeSlice(v.Type(), 1, 1))
				v = v.Index(0)
			}
			if v.Kind() == reflect.Bool {
				v.SetBool(true)
			} else if v.Kind() != reflect.String {
				v.Set(reflect.ValueOf(1).Convert(v.Type()))
			}
		}
		// Zeros are what is lost where the schema has another default.
		for _, options := range []reflect.Value{ones, reflect.New(pointer.Elem())} {
			if op := (Operator{Version: 1, Options: options.Interface()}); !slices.Contains(op.Callees(), 0) {
				m.Subgraphs[0].Operators = append(m.Subgraphs[0].Operators, op)
			}
		}
	}
	wantRoundTrip(t, m)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestConstantsAreAlignedSharedAndNotCopied(t *testing.T) {
	m, large := sample(), make([]byte, 1<<20)
	m.Subgraphs[0].AddTensor(Tensor{Type: Uint8, Shape: []int{len(large)}, Data: large})
	file := written(t, m)
	read, err := Read(file)
	expect.NoError(t, err)
	place := func(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
	tensors := read.Subgraphs[0].Tensors
	for i, tensor := range tensors {
		if tensor.Data != nil && (place(tensor.Data)-place(file))%alignment != 0 {
			t.Errorf("tensor %d is not aligned", i)
		}
	}
	if place(tensors[1].Data) != place(tensors[2].Data) {
		t.Error("one slice is in the file twice")
	}
	straight := 0
	expect.NoError(t, m.Write(writerFunc(func(p []byte) (int, error) {
		if place(p)-place(large) < uintptr(len(large)) {
			straight += len(p)
		}
		return len(p), nil
	})))
	if straight < len(large)*9/10 {
		t.Errorf("only %d bytes of %d were written from where they lie", straight, len(large))
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*Model, *Subgraph){
		"no subgraph":             func(m *Model, _ *Subgraph) { m.Subgraphs = nil },
		"takes 9":                 func(_ *Model, g *Subgraph) { g.Tensors[1].Shape = []int{3, 3} },
		"8 axes":                  func(_ *Model, g *Subgraph) { g.Tensors[4].Shape = make([]int, 9) },
		"2147483647 elements":     func(_ *Model, g *Subgraph) { g.Tensors[4].Shape = []int{0, 1 << 16, 1 << 15} },
		"fit its signature":       func(_ *Model, g *Subgraph) { g.Tensors[0].ShapeSignature = []int{-1} },
		"type 99 is unknown":      func(_ *Model, g *Subgraph) { g.Tensors[0].Type = 99 },
		"3 scales for axis 0":     func(_ *Model, g *Subgraph) { g.Tensors[1].Quantization.Axis = 0 },
		"not finite":              func(_ *Model, g *Subgraph) { g.Tensors[1].Quantization.Scale[0] = float32(math.NaN()) },
		"lies outside":            func(_ *Model, g *Subgraph) { g.Tensors[3].Data[8]++ },
		"no value yet":            func(_ *Model, g *Subgraph) { slices.Reverse(g.Operators) },
		"tensor 1 does not exist": func(_ *Model, g *Subgraph) { g.Operators[0].Outputs[0] = 1 },
		"tensor 7 does not exist": func(_ *Model, g *Subgraph) { g.Outputs[0] = 7 },
		"newer":                   func(_ *Model, g *Subgraph) { g.Operators[0].Code = 1000 },
		"expected a pointer":      func(_ *Model, g *Subgraph) { g.Operators[0].Options = AddOptions{} },
		"calls itself":            func(_ *Model, g *Subgraph) { g.Operators[1].Options = &WhileOptions{} },
		"calls subgraph 2":        func(_ *Model, g *Subgraph) { g.Operators[1].Options = &IfOptions{ThenSubgraphIndex: 2} },
		"inputs are not those":    func(m *Model, _ *Subgraph) { m.Signatures[0].Inputs = nil },
		"not an output":           func(m *Model, _ *Subgraph) { m.Signatures[0].Outputs[0].Tensor = 4 },
		"two signatures":          func(m *Model, _ *Subgraph) { m.Signatures[1].Key = "run" },
		"limit of 32": func(m *Model, _ *Subgraph) {
			for i := range int32(33) {
				m.Subgraphs = append(m.Subgraphs, &Subgraph{Operators: []Operator{{Options: &CallOnceOptions{InitSubgraphIndex: i + 1}}}})
			}
		},
	} {
		m := sample()
		spoil(m, m.Subgraphs[0])
		expect.Error(t, m.Write(io.Discard), want)
	}
}

func TestStateOf(t *testing.T) {
	m := sample()
	m.Subgraphs[1].AddOperator(OpAssignVariable, nil, nil)
	if got := m.StateOf(0); got != "ASSIGN_VARIABLE" {
		t.Errorf("with an assignment in a loop, got %q", got)
	}
	m.Subgraphs[0].Operators[1] = Operator{Code: OpCallOnce, Options: &CallOnceOptions{InitSubgraphIndex: 1}}
	if got := m.StateOf(0); got != "" {
		t.Errorf("with an assignment before the first run, got %q", got)
	}
	if m.Subgraphs[0].Operators[0].Inputs[2] = 6; m.StateOf(0) == "" {
		t.Error("a variable tensor is no state")
	}
}

func TestSmallFilesCannotDescribeHugeModels(t *testing.T) {
	// Every entry of a list leads to the same table.
	repeated := func(subgraphs, tensors int) []byte {
		e := &encoder{Builder: flatbuffers.NewBuilder(0)}
		e.start(1, slots{e.CreateVectorOfTables(slices.Repeat([]offset{e.tensor(Tensor{})}, tensors))})
		e.start(3, slots{2: e.CreateVectorOfTables(slices.Repeat([]offset{e.EndObject()}, subgraphs))})
		e.PrependUint32Slot(0, schemaVersion, 0)
		e.FinishWithFileIdentifier(e.EndObject(), []byte(identifier))
		return e.FinishedBytes()
	}
	expect.Error(t, expect.ErrorOf(Read(repeated(1000, 1000))), "overlap")
	expect.Error(t, expect.ErrorOf(Read(repeated(1, 1<<20+1))), "1048576")
}

// readAgain checks that whatever is accepted can be written, and then stays the same.
func readAgain(t *testing.T, file []byte) {
	m, err := Read(file)
	if err != nil {
		return
	}
	m.StateOf(m.EntryPoints()[0].Subgraph)
	first := written(t, m)
	m, err = Read(first)
	if err != nil || !bytes.Equal(first, written(t, m)) {
		t.Fatalf("the file %q changes when it is written again: %v", file, err)
	}
}

func TestEveryCutAndChangedByteIsSurvived(t *testing.T) {
	file := written(t, sample())
	for i, b := range file {
		if _, err := Read(file[:i]); err == nil && i < len(file)-alignment {
			t.Errorf("the first %d bytes of %d are accepted", i, len(file))
		}
		for _, file[i] = range []byte{0, 0xff, b + 1, b + 4, b} {
			readAgain(t, file)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(written(f, sample()))
	f.Fuzz(readAgain)
}
