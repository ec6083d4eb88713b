package saving

import (
	"context"

	"github.com/tfgopher/tfgopher/saving/internal/bundle"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A Summary describes one graph of a model.
type Summary struct {
	// Tags are what [LoadOptions].Tags must be to load this graph.
	Tags []string
	// Version is that of the TensorFlow that wrote it, if the file says.
	Version    string
	Signatures []SignatureSummary
	// Functions is as [Model.Functions].
	Functions []string
	Variables []tf.Spec
	// Ops counts the nodes of the graph and of the functions that it calls, by type.
	Ops map[string]int
}

// A SignatureSummary holds what the methods of a [Signature] return.
type SignatureSummary struct {
	Key, Method     string
	Inputs, Outputs []tf.Spec
	Stateful        bool
	// Err is set if an op is not registered or cannot run here. A variable that
	// the checkpoint lacks is found only by a load.
	Err error
	// BatchErr is why requests cannot be merged, or nil if they can.
	BatchErr error
	// QuantizedInputs and QuantizedOutputs say, by name, what the integers of a .tflite file stand for.
	QuantizedInputs, QuantizedOutputs map[string]Quantization
}

// Inspect describes each graph of the SavedModel, frozen graph or .tflite file at path. It runs
// nothing, and works on a SavedModel whose custom ops are not loaded.
func Inspect(ctx context.Context, path string) ([]Summary, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if file, err := tfliteFile(path); err != nil {
		return nil, err
	} else if file != "" {
		return inspectTFLite(file)
	}
	dir, err := modelFolder(path)
	if err != nil {
		return nil, err
	}
	if dir == "" {
		return inspectFrozen(ctx, path)
	}
	graphs, err := readMetaGraphs(dir)
	if err != nil {
		return nil, err
	}
	var summaries []Summary
	for _, meta := range graphs {
		if _, err := findAssets(dir, meta, nil); err != nil {
			return nil, err
		}
		summary, err := summarize(&source{dir: dir, meta: meta, index: graphdef.NewIndex(meta.GraphDef)})
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

func inspectFrozen(ctx context.Context, path string) ([]Summary, error) {
	m, err := loadFrozen(ctx, path)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	summary := summarizeGraph(m.session.index, m.session.graph)
	for _, sig := range m.signatures {
		summary.Signatures = append(summary.Signatures, sig.summary())
	}
	return []Summary{summary}, nil
}

func summarize(src *source) (Summary, error) {
	meta := src.meta
	summary := summarizeGraph(src.index, meta.GraphDef)
	summary.Tags, summary.Version = meta.MetaInfoDef.GetTags(), meta.MetaInfoDef.GetTensorflowVersion()
	for key, def := range signaturesOf(meta) {
		inputs, outputs := graphdef.Flatten(def.Inputs), graphdef.Flatten(def.Outputs)
		found := auditSignature(src.index, inputs, outputs)
		summary.Signatures = append(summary.Signatures, newSignature(nil, key, def, inputs.Specs, outputs.Specs, found).summary())
	}
	if objects := meta.ObjectGraphDef.GetNodes(); len(objects) > 0 {
		l := &objectLoader{source: src, nodes: objects}
		if err := l.findTraces(); err != nil {
			return summary, err
		}
		summary.Functions = (&Model{objects: l}).Functions()
		summary.Variables = nil // The graph may have several nodes for each.
		for _, object := range objects {
			if v := object.GetVariable(); v != nil {
				summary.Variables = append(summary.Variables, graphdef.Spec(v.Name, v.Dtype, v.Shape))
			}
		}
	}
	if len(summary.Variables) == 0 || meta.SaverDef == nil {
		return summary, nil
	}
	_, err := bundle.Open(variablesPrefix(src.dir))
	return summary, err
}

func summarizeGraph(index *graphdef.Index, graph *tfpb.GraphDef) Summary {
	nodes := graph.GetNode()
	summary := Summary{Ops: index.Ops(nodes, index.Callees(nodes...))}
	for _, node := range nodes {
		if isVariable(node) {
			summary.Variables = append(summary.Variables, graphdef.Spec(node.Name, node.Attr["dtype"].GetType(), node.Attr["shape"].GetShape()))
		}
	}
	return summary
}

func (sig *Signature) summary() SignatureSummary {
	return SignatureSummary{
		Key: sig.key, Method: sig.Method(), Inputs: sig.Inputs(), Outputs: sig.Outputs(), Stateful: sig.stateful, Err: sig.err, BatchErr: sig.batchErr(),
	}
}
