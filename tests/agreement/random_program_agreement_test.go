package agreement

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/gradients"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/standin"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const programScript = "testdata/random_programs.py"

type programFunc = func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error)

// TestRandomProgramsAgree runs each program in every way that we have, and wants
// the values and gradients of Python, which interprets it eagerly.
func TestRandomProgramsAgree(t *testing.T) {
	forEachProgram(t, func(t *testing.T, program programBlock, seed int) { checkProgram(t, program, seed, seed%9 == 0) })
}

func forEachProgram(t *testing.T, test func(t *testing.T, program programBlock, seed int)) {
	count := 36
	if reference.Full() {
		count = 400
	}
	for seed := range count {
		program := programWriter{rand.New(rand.NewPCG(uint64(seed), 0))}.block(programKinds, "bbmvs", 14, 3)
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, program, seed) })
	}
}

// Python's gradient of QR needs the shape of its operand, here of what a variable or a loop's list holds.
func TestPythonKnowsTheShapesInAnExport(t *testing.T) {
	row := programBlock{Steps: []programStep{{Op: "diag", Args: []int{7}}, {Op: "qr", Args: []int{8}}, {Op: "sum_rows", Args: []int{9}}}, Results: []int{11}}
	checkProgram(t, programBlock{Results: []int{5, 7}, Steps: []programStep{
		{Op: "matrix"}, {Op: "qr", Args: []int{4}}, {Op: "map", Args: []int{0}, Blocks: []programBlock{row}},
	}}, 1, true)
}

func TestPythonDifferentiatesAMaskInOneBranch(t *testing.T) {
	masks := programBlock{Steps: []programStep{{Op: "mask", Args: []int{0}}}, Results: []int{4}}
	ignores := programBlock{Results: []int{2}}
	checkProgram(t, programBlock{Results: []int{4}, Steps: []programStep{
		{Op: "switch", Args: []int{3}, Blocks: []programBlock{ignores, ignores, masks}},
	}}, 1, true)
}

// Python's loader forgets what the variables of a loop hold, whoever wrote the model, so the script mends
// that for the programs that it affects. If this fails, TensorFlow has, and docs/saving.md is out of date.
func TestPythonCannotDifferentiateItsOwnExportOfAConditionInALoop(t *testing.T) {
	var failure string
	reference.Call(t, programScript, "own_export_fails", map[string]any{"folder": t.TempDir()}, &failure)
	if !strings.Contains(failure, "without handle data") {
		t.Errorf("got %s", failure)
	}
}

// checkProgram draws the program's inputs from a seed. Having Python load the export is slow, and so optional.
func checkProgram(t *testing.T, program programBlock, seed int, pythonLoads bool) {
	text, err := json.Marshal(program)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%s", text)
	draws := drawProgramValues(seed, tf.Float64)
	inputs := draws[:4]
	machine := newProgramMachine(t, draws)
	machine.count = programVariable(t, tf.Scalar(0.0), tf.VariableOptions{Name: "count", Frozen: true})
	variables := []*tf.Variable{machine.matrix, machine.vector}
	forward := func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
		if err := machine.count.Assign(s, 0); err != nil {
			return nil, err
		}
		return append(machine.run(s, program, inputs), machine.count.Read(s)), nil
	}

	var want []*tf.Tensor
	if standin.Active() { // whose kernels compute nothing
		want, err = withProgramGradients(forward, variables)(tf.NewScope(t.Context()), inputs)
		succeed(t, err)
	} else {
		reference.Call(t, programScript, "interpret", map[string]any{"program": string(text), "inputs": inputs, "variables": draws[4:]}, &want)
	}
	compare := func(way string, got []*tf.Tensor, err error) {
		t.Helper()
		if err != nil || len(got) != len(want) {
			t.Errorf("%s: got %d of %d tensors: %v", way, len(got), len(want), err)
			return
		}
		for i := range want {
			if !standin.Active() {
				reference.Near(t, fmt.Sprint(way, ": result ", i), got[i], want[i], 1e-9)
			} else if !got[i].Shape().Equal(want[i].Shape()) {
				t.Errorf("%s: result %d has the shape %v, want %v", way, i, got[i].Shape(), want[i].Shape())
			}
		}
	}
	check := func(way string, f programFunc) {
		t.Helper()
		got, err := f(tf.NewScope(t.Context()), inputs)
		compare(way, got, err)
	}
	trace := func(f programFunc, batch int) *tf.Function {
		var specs []tf.Spec
		for i, x := range inputs {
			specs = append(specs, tf.Spec{Name: programKinds[i : i+1], DType: x.DType(), Shape: x.Shape()})
		}
		specs[0].Shape[0] = batch
		traced := tf.NewFunction(f, tf.FunctionOptions{Inputs: specs})
		t.Cleanup(func() { _ = traced.Close() })
		return traced
	}
	call := func(f *tf.Function) programFunc {
		return func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) { return f.Call(s, inputs...) }
	}
	both := withProgramGradients(forward, variables)
	tracedForward, tracedBoth := trace(forward, tf.Unknown), trace(both, tf.Unknown)
	check("eager", both)
	check("traced for a known batch", call(trace(both, 1+seed%4)))
	check("traced for any batch", call(tracedBoth))
	if standin.Active() && (standin.Mode{XLA: true}).Picks(t) {
		compiled := tf.NewFunction(forward, tf.FunctionOptions{XLA: true})
		defer compiled.Close()
		_, err := compiled.Call(nil, inputs...)
		checkCompiles(t, err)
	}
	check("traced under an eager tape", withProgramGradients(call(tracedForward), variables))

	var keys []string
	for i := range want {
		keys = append(keys, fmt.Sprintf("y%02d", i))
	}
	forwardKeys, dir := keys[:len(program.Results)+1], filepath.Join(t.TempDir(), "model")
	err = saving.Export(t.Context(), dir, saving.Module{Variables: variables, Signatures: map[string]saving.Endpoint{
		"forward": {Function: tracedForward, Outputs: forwardKeys},
		"both":    {Function: tracedBoth, Outputs: keys},
	}})
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := saving.Load(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer loaded.Close()
	check("loaded with its gradients", programSignature(loaded, "both", keys))
	check("loaded under a tape", withProgramGradients(programSignature(loaded, "forward", forwardKeys), loaded.Variables()[:2]))
	if seed%3 == 0 {
		check("lowered, as for a GPU", programSignature(loadLowered(t, dir), "both", keys))
	}
	if pythonLoads {
		var got []*tf.Tensor
		reference.Call(t, programScript, "load", map[string]any{"program": string(text), "folder": dir, "inputs": inputs}, &got)
		compare("loaded under Python's tape", got, nil)
	}
}

// loadLowered loads a copy of an export in a session, which keeps the file's requests for lowering.
func loadLowered(t *testing.T, dir string) *saving.Model {
	lowered, model := t.TempDir(), new(tfpb.SavedModel)
	succeed(t, os.CopyFS(lowered, os.DirFS(dir)))
	file := filepath.Join(lowered, "saved_model.pb")
	succeed(t, proto.Unmarshal(fixture.ReadFile(t, file), model))
	for _, function := range model.MetaGraphs[0].GraphDef.Library.Function {
		passes.LowerControlFlow(function)
	}
	content, err := proto.Marshal(model)
	succeed(t, err)
	succeed(t, os.WriteFile(file, content, 0o666))
	return fixture.LoadSavedModel(t, lowered, saving.LoadOptions{Session: true})
}

// withProgramGradients adds to the results of f the gradients of its inputs and variables.
func withProgramGradients(f programFunc, variables []*tf.Variable) programFunc {
	return func(s *tf.Scope, inputs []*tf.Tensor) ([]*tf.Tensor, error) {
		tape := gradients.NewTape(s)
		defer tape.Close()
		inputs = slices.Clone(inputs)
		var sources []gradients.Source
		for i, x := range inputs {
			inputs[i] = tape.Watch(x)
			sources = append(sources, inputs[i])
		}
		results, err := f(tape.Scope(), inputs)
		if err != nil {
			return nil, err
		}
		target := tf.Scalar(0.0)
		for i, y := range results {
			target = target.Add(y.Add(i).Sin().Sum())
		}
		grads, err := tape.GradientWith(target, gradients.Options{Unconnected: gradients.Zeros}, append(sources, gradients.Variables(variables)...)...)
		for _, g := range grads {
			results = append(results, g.Dense())
		}
		return results, err
	}
}

func programSignature(model *saving.Model, name string, keys []string) programFunc {
	return func(s *tf.Scope, inputs []*tf.Tensor) (results []*tf.Tensor, err error) {
		signature, err := model.Signature(name)
		if err != nil {
			return nil, err
		}
		named := tf.Named{}
		for i, x := range inputs {
			named[programKinds[i:i+1]] = x
		}
		outputs, err := signature.Call(s, named)
		for _, key := range keys {
			results = append(results, outputs[key])
		}
		return results, err
	}
}
