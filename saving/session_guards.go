package saving

import (
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine/graphguards"
	"github.com/tfgopher/tfgopher/internal/engine/passes"
	"github.com/tfgopher/tfgopher/internal/engine/runtime"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// runnableGraph returns the graph as a session runs it: with guards for windows, and on a GPU
// with its control flow lowered. What XLA compiles can have neither, and needs neither.
func runnableGraph(graph *tfpb.GraphDef, index *graphdef.Index) (guarded *tfpb.GraphDef, err error) {
	compiled := map[*tfpb.FunctionDef]bool{}
	for name, function := range index.Functions {
		if function.Attr["_XlaMustCompile"].GetB() {
			for _, callee := range index.Closure(name) {
				compiled[callee] = true
			}
		}
	}
	guarded = &tfpb.GraphDef{Versions: graph.Versions, Library: proto.CloneOf(graph.Library)}
	for i, function := range guarded.Library.GetFunction() {
		if compiled[graph.Library.Function[i]] {
			continue
		}
		if runtime.HasGPU() {
			passes.LowerControlFlow(function)
		}
		if function.NodeDef, err = graphguards.Insert(function.NodeDef, true, runtime.HasGPU()); err != nil {
			return nil, err
		}
	}
	if runtime.HasGPU() {
		passes.LowerNodes(graph.Node)
	}
	guarded.Node, err = graphguards.Insert(graph.Node, false, runtime.HasGPU())
	return guarded, err
}
