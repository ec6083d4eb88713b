// Package gpukernels checks traces against the kernel registry of the CUDA library,
// which needs no GPU. An op without a GPU kernel still runs, on the host, but its
// operands cross the bus on every step.
package gpukernels

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// hostOps are meant for the host, as are all ops on strings. docs/gpus.md lists them too.
var hostOps = regexp.MustCompile(`^(LookupTable.*|Resize(Area|Bicubic)(Grad)?|ScaleAndTranslate(Grad)?)$`)

// Check fails the test if a function, on its declared inputs or on these, has an op
// that is not meant for the host and has no GPU kernel for its types. Without the
// cuda tag it does nothing.
func Check(t *testing.T, f *tf.Function, inputs ...*tf.Tensor) {
	t.Helper()
	if !redist.CUDA {
		return
	}
	trace, err := (*exec.Function)(f).Trace(engine.Specs(bridge.Unwrap(inputs)))
	if err != nil {
		t.Fatal(err)
	}
	missing, err := Missing(trace.Concrete)
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range missing {
		t.Errorf("no GPU kernel: %s", op)
	}
}

// Missing describes the ops that Check complains of.
func Missing(trace *engine.Concrete) (missing []string, err error) {
	for _, n := range trace.Nodes() {
		for _, callee := range n.Callees() {
			inner, err := Missing(callee)
			if err != nil {
				return nil, err
			}
			missing = append(missing, inner...)
		}
		isText := func(t *engine.Tensor) bool { return t.DType() == engine.String }
		if hostOps.MatchString(n.Op) || slices.ContainsFunc(slices.Concat(n.Inputs, n.Outputs), isText) {
			continue
		}
		kernels, err := kernelsOf(n.Op)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(kernels, func(kernel *tfpb.KernelDef) bool { return serves(kernel, n) }) {
			missing = append(missing, describe(n))
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing), nil
}

// registered holds the kernels of each op, since a lookup reads the whole registry.
var registered sync.Map

func kernelsOf(op string) ([]*tfpb.KernelDef, error) {
	if kernels, ok := registered.Load(op); ok {
		return kernels.([]*tfpb.KernelDef), nil
	}
	serialized, err := libtf.Kernels(op)
	if err != nil {
		return nil, err
	}
	var list tfpb.KernelList
	if err := proto.Unmarshal(serialized, &list); err != nil {
		return nil, err
	}
	registered.Store(op, list.Kernel)
	return list.Kernel, nil
}

func serves(kernel *tfpb.KernelDef, n *engine.Node) bool {
	// A labelled kernel must be asked for, except one that is compiled on first use.
	if kernel.DeviceType != "GPU" && kernel.DeviceType != "DEFAULT" || kernel.Label != "" && kernel.Label != "JITCompiledKernel" {
		return false
	}
	for _, constraint := range kernel.Constraint {
		allowed := constraint.AllowedValues.GetList().GetType()
		for _, dtype := range append(slices.Clone(n.Types(constraint.Name)), n.Type(constraint.Name)) {
			if dtype != 0 && !slices.Contains(allowed, tfpb.DataType(dtype)) {
				return false
			}
		}
	}
	return true
}

func describe(n *engine.Node) string {
	text := n.Op
	for _, attr := range n.Attrs {
		if dtype, ok := attr.Value.(engine.DType); ok {
			text += fmt.Sprintf(" %s=%v", attr.Name, dtype)
		}
	}
	return text
}
