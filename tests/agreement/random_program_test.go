package agreement

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/tf"
)

// A programBlock is a list of steps. They number values in the order of their
// making: those of the enclosing blocks, the block's parameters, and then its own.
type programBlock struct {
	Steps   []programStep
	Results []int
}

type programStep struct {
	Op     string
	Args   []int
	Flag   bool // a loop's count comes from its data; a scan runs backwards
	Blocks []programBlock
}

// programKinds are those of a program's inputs, so that a value of each is always at hand.
const programKinds = "bmvs"

// A programWriter draws programs. A string of kinds describes the values that are in sight.
type programWriter struct{ *rand.Rand }

func (w programWriter) kind(of string) string { return string(of[w.IntN(len(of))]) }

func (w programWriter) someKinds() string {
	return (w.kind("bbmvs") + w.kind(programKinds))[:1+w.IntN(2)]
}

// pick prefers the newest value of each kind, so that most steps reach the results.
func (w programWriter) pick(visible, kinds string) (values []int) {
	for _, kind := range kinds {
		at := strings.LastIndexByte(visible, byte(kind))
		for w.IntN(5) < 2 && strings.ContainsRune(visible[:at], kind) {
			at = strings.LastIndexByte(visible[:at], byte(kind))
		}
		values = append(values, at)
	}
	return values
}

func (w programWriter) block(visible, results string, steps, depth int) (b programBlock) {
	for range steps {
		step, made := w.plainStep(visible)
		if depth > 0 && w.IntN(4) == 0 {
			step, made = w.controlStep(visible, depth-1)
		}
		b.Steps, visible = append(b.Steps, step), visible+made
	}
	b.Results = w.pick(visible, results)
	return b
}

func (w programWriter) plainStep(visible string) (step programStep, made string) {
	if w.IntN(6) == 0 {
		i := w.IntN(4)
		return programStep{Op: []string{"matrix", "rows", "vector", "count"}[i]}, "mmvs"[i : i+1]
	}
	names := slices.Sorted(maps.Keys(programOps))
	step.Op = names[w.IntN(len(names))]
	x := w.kind("bbmvs")
	y := w.kind(map[string]string{"b": "bbvs", "m": "mvs", "v": "vs", "s": "s"}[x])
	signature := strings.NewReplacer("x", x, "y", y, "r", w.kind("bbmv"), "n", w.kind("bbm")).Replace(programOps[step.Op].signature)
	operands, made, _ := strings.Cut(signature, ">")
	step.Args = w.pick(visible, operands)
	return step, made
}

func (w programWriter) controlStep(visible string, depth int) (step programStep, made string) {
	step = programStep{Op: []string{"cond", "switch", "while", "scan", "map", "call"}[w.IntN(6)], Flag: w.IntN(2) == 0}
	body := func(visible, results string) {
		step.Blocks = append(step.Blocks, w.block(visible, results, w.IntN(6), depth))
	}
	state, rows := w.someKinds(), w.kind("bm")
	switch step.Op {
	case "cond", "switch":
		for range map[string]int{"cond": 2, "switch": 3}[step.Op] {
			body(visible, state)
		}
		step.Args, made = w.pick(visible, w.kind(programKinds)), state
	case "while":
		body(visible+state, state)
		step.Args, made = w.pick(visible, "s"+state), state
	case "scan":
		body(visible+state+"v", state+"v")
		step.Args, made = w.pick(visible, rows+state), state+rows
	case "map":
		body(visible+"v", "v")
		step.Args, made = w.pick(visible, rows), rows
	case "call":
		body(programKinds, state)
		step.Args, made = w.pick(visible, programKinds), state
	}
	return step, made
}

// A programMachine runs programs on its variables. Without a count, they change nothing.
type programMachine struct {
	t                     *testing.T
	matrix, vector, count *tf.Variable
}

// drawProgramValues returns a program's four inputs, and then the values of its matrix and its vector.
func drawProgramValues(seed int, dtype tf.DType) (draws []*tf.Tensor) {
	for i, dims := range [][]int{{1 + seed%4, 3}, {3, 3}, {3}, {}, {3, 3}, {3}} {
		draws = append(draws, reference.Normal(int64(10*seed+i), dtype, dims...))
	}
	return draws
}

func newProgramMachine(t *testing.T, draws []*tf.Tensor) programMachine {
	return programMachine{
		t: t, matrix: programVariable(t, draws[4], tf.VariableOptions{Name: "matrix"}), vector: programVariable(t, draws[5], tf.VariableOptions{Name: "vector"}),
	}
}

func programVariable(t *testing.T, initial *tf.Tensor, options tf.VariableOptions) *tf.Variable {
	v, err := tf.NewVariable(initial, options)
	expect.NoError(t, err)
	t.Cleanup(func() { _ = v.Close() })
	return v
}

func (m programMachine) run(s *tf.Scope, b programBlock, visible ...[]*tf.Tensor) []*tf.Tensor {
	values := slices.Concat(visible...)
	at := func(places []int) (picked []*tf.Tensor) {
		for _, i := range places {
			picked = append(picked, values[i])
		}
		return picked
	}
	for _, step := range b.Steps {
		if step.Blocks == nil {
			values = append(values, m.plain(s, step.Op, at(step.Args))...)
			continue
		}
		results, err := m.control(s, step, at(step.Args), values)
		if err != nil {
			results = slices.Repeat([]*tf.Tensor{tf.Failed(err)}, len(step.Blocks[0].Results))
		}
		values = append(values, results...)
	}
	return at(b.Results)
}

func (m programMachine) plain(s *tf.Scope, op string, in []*tf.Tensor) []*tf.Tensor {
	switch op {
	case "matrix":
		return []*tf.Tensor{m.matrix.Read(s)}
	case "rows":
		return []*tf.Tensor{m.matrix.Gather(s, tf.FromSlice([]int32{1, 2, 1}))}
	case "vector":
		return []*tf.Tensor{m.vector.Read(s)}
	case "count":
		if m.count == nil {
			return []*tf.Tensor{m.vector.Read(s).Mean()}
		}
		if err := m.count.AssignAdd(s, 1); err != nil {
			return []*tf.Tensor{tf.Failed(err)}
		}
		return []*tf.Tensor{m.count.Read(s).Sin()}
	}
	return programOps[op].run(in)
}

func (m programMachine) control(s *tf.Scope, step programStep, in, visible []*tf.Tensor) ([]*tf.Tensor, error) {
	first := step.Blocks[0]
	var branches []func(*tf.Scope) []*tf.Tensor
	for _, b := range step.Blocks {
		branches = append(branches, func(s *tf.Scope) []*tf.Tensor { return m.run(s, b, visible) })
	}
	choice := func(n int) *tf.Tensor { return in[0].Sum().Abs().Mul(7).Add(0.123).Cast(tf.Int32).Mod(n) }
	switch step.Op {
	case "cond":
		return tf.Cond(s, choice(2).Equal(0), branches[0], branches[1])
	case "switch":
		return tf.Switch(s, choice(4), branches...)
	case "while":
		count := tf.Scalar[int32](2)
		if step.Flag {
			count = choice(4)
		}
		final, err := tf.While(s, append([]*tf.Tensor{tf.Scalar[int32](0)}, in[1:]...),
			func(_ *tf.Scope, vars []*tf.Tensor) *tf.Tensor { return vars[0].Less(count) },
			func(s *tf.Scope, vars []*tf.Tensor) []*tf.Tensor {
				return append([]*tf.Tensor{vars[0].Add(1)}, m.run(s, first, visible, vars[1:])...)
			}, tf.WhileOptions{})
		return final[min(1, len(final)):], err
	case "scan":
		final, ys, err := tf.Scan(s, in[1:], in[:1], func(s *tf.Scope, state, x []*tf.Tensor) (next, y []*tf.Tensor) {
			results := m.run(s, first, visible, state, x)
			return results[:len(state)], results[len(state):]
		}, tf.ScanOptions{Reverse: step.Flag})
		return append(final, ys...), err
	case "map":
		return tf.Map(s, in, func(s *tf.Scope, x []*tf.Tensor) []*tf.Tensor { return m.run(s, first, visible, x) })
	}
	f := tf.NewFunction(func(s *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return m.run(s, first, in), nil }, tf.FunctionOptions{})
	m.t.Cleanup(func() { _ = f.Close() })
	return f.Call(s, in...)
}
