package saving

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// WriteCheckpoint stores the variables' values in the folder dir, in
// TensorFlow's format. A slash in a name nests objects: Python restores
// "dense/kernel" into the attribute kernel of tf.train.Checkpoint(dense=...).
//
// It creates missing folders and replaces an earlier checkpoint of its own
// atomically. It refuses a folder that holds anything else.
//
// The values are those of one step, even while keras's Fit trains the variables.
func WriteCheckpoint(ctx context.Context, dir string, variables map[string]*tf.Variable) error {
	names := slices.Sorted(maps.Keys(variables))
	for _, name := range names {
		if variables[name] == nil || slices.Contains(strings.Split(name, "/"), "") {
			return tf.Errorf(tf.InvalidArgument, "a checkpoint needs a variable, and a name with no empty part, for %q", name)
		}
	}
	values := stepwise.Read(xslices.Map(names, func(name string) *tf.Variable { return variables[name] }))
	defer tensorlist.CloseAll(values)
	return replaceFolder(ctx, dir, "a checkpoint", []string{"variables.index", "variables.data-*", stateFile}, func(staged string) error {
		if err := writeBundle(filepath.Join(staged, "variables"), names, values); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(staged, stateFile), []byte("model_checkpoint_path: \"variables\"\n"), 0o666)
	})
}

// writeBundle writes values, and the tree of objects that their names describe.
func writeBundle(prefix string, names []string, values []*tf.Tensor) error {
	objects := &tfpb.TrackableObjectGraph{Nodes: []*tfpb.TrackableObjectGraph_TrackableObject{{}}}
	ids := map[string]int32{"": 0}
	keys := []string{objectGraphKey}
	for _, name := range names {
		path := ""
		for part := range strings.SplitSeq(name, "/") {
			parent := objects.Nodes[ids[path]]
			if path += "/" + part; ids[path] == 0 {
				ids[path] = int32(len(objects.Nodes))
				objects.Nodes = append(objects.Nodes, &tfpb.TrackableObjectGraph_TrackableObject{})
				parent.Children = append(parent.Children, &child{NodeId: ids[path], LocalName: part})
			}
		}
		keys = append(keys, name+valueSuffix)
		objects.Nodes[ids[path]].Attributes = []*tfpb.TrackableObjectGraph_TrackableObject_SerializedTensor{
			{Name: valueAttribute, FullName: name, CheckpointKey: name + valueSuffix},
		}
	}
	data, err := proto.Marshal(objects)
	if err != nil {
		return err
	}
	tree := tf.Scalar(string(data))
	defer tree.Close()
	return saveTensors(prefix, keys, append([]*tf.Tensor{tree}, values...))
}

func saveTensors(prefix string, keys []string, values []*tf.Tensor) error {
	own := []*tf.Tensor{tf.Scalar(prefix), tf.FromSlice(keys), tf.FromSlice(make([]string, len(keys)))}
	defer tensorlist.CloseAll(own)
	return op.SaveV2(nil, own[0], own[1], own[2], values)
}
