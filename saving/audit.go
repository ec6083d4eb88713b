package saving

import (
	"maps"
	"slices"
	"sync"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/opinfo"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// An audit is what can be told about a signature from its ops, before any call.
type audit struct {
	index    *graphdef.Index
	stateful bool
	bounded  bool // It has no loop, and waits for nothing.
	err      error
}

// haveKernels holds the ops found to have a kernel here, since each search takes
// milliseconds and kernels are never removed.
var haveKernels sync.Map

// auditOps examines nodes and the functions that they call.
func auditOps(index *graphdef.Index, nodes []*tfpb.NodeDef) audit {
	functions := index.Callees(nodes...)
	compiled := slices.ContainsFunc(functions, func(f *tfpb.FunctionDef) bool { return f.Attr["_XlaMustCompile"].GetB() })
	ops := index.Ops(nodes, functions)
	a := audit{index: index, bounded: true, err: checkRegistered(ops)}
	for _, op := range slices.Sorted(maps.Keys(ops)) {
		def, err := engine.OpDef(op)
		if err != nil {
			return audit{index: index, err: a.err}
		}
		a.stateful = a.stateful || opinfo.HasState(def) && opinfo.Of(op).Effect == opinfo.Writes
		a.bounded = a.bounded && !opinfo.Of(op).Repeats
		if a.err == nil {
			a.err = checkRunnable(op, compiled)
		}
	}
	a.bounded = a.bounded && !a.stateful
	return a
}

// auditSignature examines what the graph runs for a signature.
func auditSignature(index *graphdef.Index, inputs, outputs graphdef.Ports) audit {
	return auditOps(index, index.Needed(outputs.Tensors, inputs.Tensors))
}

// checkNodes refuses unknown ops, and lengths of lists that TensorFlow would take memory for unchecked.
func checkNodes(index *graphdef.Index, nodes []*tfpb.NodeDef) error {
	if err := checkRegistered(index.Ops(nodes, index.Callees(nodes...))); err != nil {
		return err
	}
	for node := range graphdef.Walk(nodes, slices.Collect(maps.Values(index.Functions))) {
		def, _ := engine.OpDef(node.Op) // A function's name has none.
		for _, arg := range slices.Concat(def.GetInputArg(), def.GetOutputArg()) {
			if length := node.Attr[arg.NumberAttr].GetI(); length > engine.MaxListLength {
				return tf.Errorf(tf.DataLoss, "node %.200q claims a list of %d tensors, and the limit is %d", node.Name, length, engine.MaxListLength)
			}
		}
	}
	return nil
}

func checkRegistered(ops map[string]int) error {
	if _, err := tf.Version(); err != nil {
		return err // Without the library, every op would seem unknown.
	}
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(ops)), func(op string) bool {
		_, err := engine.OpDef(op)
		return err == nil
	})
	if len(unknown) == 0 {
		return nil
	}
	return tf.Errorf(tf.NotFound, "the model uses ops that are not registered: %s; call tf.LoadOpLibrary with the shared library "+
		"that defines them before loading it (the command takes --op-library)", listOf(unknown))
}

// checkRunnable refuses an op that would fail at every call. XLA has kernels of its own.
func checkRunnable(op string, compiled bool) error {
	if opinfo.Of(op).Python {
		return tf.Errorf(tf.Unimplemented, "it calls back into Python (the op %s, from tf.py_function or tf.numpy_function), "+
			"and a SavedModel holds no Python code; write that step with TensorFlow ops and export again", op)
	}
	if _, known := haveKernels.Load(op); known || compiled || opinfo.Of(op).NoKernel {
		return nil
	}
	devices, err := tf.Devices()
	if err != nil {
		return err
	}
	kinds, err := runtime.KernelDevices(op)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(devices, func(d tf.Device) bool { return slices.Contains(kinds, d.Type) }) || slices.Contains(kinds, "DEFAULT") {
		haveKernels.Store(op, true)
		return nil
	}
	cure := "export the model again on a machine like this one"
	if opinfo.Of(op).CuDNN {
		cure = "run it on a GPU, or export it again with use_cudnn=False or on a machine with no GPU"
	}
	return tf.Errorf(tf.Unimplemented, "the op %s has no kernel for this machine's devices; %s", op, cure)
}

func missingVariable(name string) error {
	return tf.Errorf(tf.FailedPrecondition, "it reads the variable %q, which the checkpoint lacks; export the model again, "+
		"and for Keras 3 use model.export rather than tf.saved_model.save", name)
}
