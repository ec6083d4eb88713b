package saving

import (
	"crypto/rand"
	"runtime"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// origin is the key of the note that tells Export what a captured tensor stands
// for: a *resource or an *assetFile.
type origin struct{}

// A resource is native state other than a variable, such as a table, with what
// it takes to make it again in another process.
type resource struct {
	handle       *engine.Tensor
	create       *exec.Executable
	initialize   *exec.Executable // May be nil.
	keys, values tf.DType         // Set for a table that is exported by its contents.
	backstop     runtime.Cleanup
	spare        *engine.Tensor // A second reference, with no note, which does not keep the resource from the collector.
}

// start creates the native resource.
func (r *resource) start(s *engine.Scope, create *exec.Executable) error {
	results, err := create.Call(s, nil)
	if err != nil {
		return err
	}
	if len(results) != 1 {
		return tf.Errorf(tf.InvalidArgument, "expected one handle, got %d results", len(results))
	}
	r.create, r.handle = create, results[0]
	r.spare = r.handle.Detach()
	r.handle.SetNote(origin{}, r)
	r.backstop = runtime.AddCleanup(r, destroy, r.spare)
	return nil
}

// close frees the native resource.
func (r *resource) close() {
	r.backstop.Stop()
	destroy(r.spare)
	r.handle.Close()
}

func destroy(handle *engine.Tensor) {
	if t := (*tf.Tensor)(handle); t.Err() == nil && t.DType() == tf.Resource {
		_ = op.DestroyResourceOp(nil, t) // It fails only for a resource that frees itself.
	}
	handle.Close()
}

// uniqueName returns a name that no other resource has, here or in any export.
func uniqueName(prefix string) string { return prefix + "_" + rand.Text() }

func runAndDiscard(s *engine.Scope, f *exec.Executable) error {
	results, err := f.Call(s, nil)
	engine.CloseAll(results)
	return err
}

// isNamedState reports whether a node finds a variable or table by name, as in
// a function that was converted from TensorFlow 1.
func isNamedState(node *tfpb.NodeDef) bool {
	return len(node.Attr["shared_name"].GetS()) > 0 && (node.Op == "VarHandleOp" || strings.Contains(node.Op, "HashTable"))
}

// destroyByName frees what such a node finds.
func destroyByName(node *tfpb.NodeDef) {
	call := engine.Call{Op: node.Op}
	for name, value := range node.Attr {
		if !strings.HasPrefix(name, "_") {
			call.Attrs = append(call.Attrs, engine.Attr{Name: name, Value: value})
		}
	}
	destroy(call.One())
}
