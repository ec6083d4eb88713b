package saving

import (
	"fmt"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/bridge"
	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// place returns where owner is in the model, and adds it first if need be.
func (b *modelBuilder) place(owner any) (placement, error) {
	if place, ok := b.placed[owner]; ok {
		return place, nil
	}
	var err error
	switch owner := owner.(type) {
	case *resource:
		err = b.addResource(owner)
	case *assetFile:
		b.addAsset(owner)
	case *engine.Tensor:
		err = b.addConstant(owner)
	}
	return b.placed[owner], err
}

func (b *modelBuilder) addConstant(t *engine.Tensor) error {
	if tf.DType(t.DType()) == tf.Resource {
		return tf.Errorf(tf.InvalidArgument, "the function uses a resource that cannot be made again; use tf.Variable, saving.Table or a loaded model's")
	}
	value, err := t.Proto()
	if err != nil {
		return err
	}
	node := b.graph.Const("constant", value)
	id := b.addObject(&tfpb.SavedObject{Kind: &tfpb.SavedObject_Constant{Constant: &tfpb.SavedConstant{Operation: node}}})
	b.placed[t] = placement{id, node, node}
	return nil
}

// addAsset adds a file. A session is fed its path only while it initializes, so a variable keeps it.
func (b *modelBuilder) addAsset(file *assetFile) {
	name := filepath.Base(file.path)
	if taken := b.assetNames.Take(name); taken != name {
		name = b.assetNames.Take(fmt.Sprint(len(b.assets), "_", name))
	}
	b.assetPaths[name] = file.path
	id, _ := b.addToRoot("asset", &tfpb.SavedObject{Kind: &tfpb.SavedObject_Asset{Asset: &tfpb.SavedAsset{AssetFileDefIndex: int32(len(b.assets))}}})
	fed := b.graph.Const("asset/path", graphdef.Strings(tf.Shape{}, name))
	b.assets = append(b.assets, &tfpb.AssetFileDef{Filename: name, TensorInfo: &tfpb.TensorInfo{
		Encoding: &tfpb.TensorInfo_Name{Name: graphdef.TensorName(fed, 0)},
	}})
	dtype := graphdef.Attrs{"dtype": graphdef.Type(tf.String)}
	kept := b.graph.Variable(tf.Spec{Name: "asset/kept", DType: tf.String, Shape: tf.Shape{}})
	b.initOps = append(b.initOps, "^"+b.graph.Add("asset/keep", "AssignVariableOp", dtype, kept, fed))
	b.placed[file] = placement{id, b.graph.Add("asset/read", "ReadVariableOp", dtype, kept), fed}
}

func (b *modelBuilder) addResource(r *resource) error {
	handle := tf.Spec{DType: tf.DType(r.handle.DType()), Shape: tf.Shape{}}
	create, err := b.addFunction("create_resource", r.create, nil, graphdef.TensorSpec(handle))
	if err != nil {
		return err
	}
	id, _ := b.addToRoot("resource", &tfpb.SavedObject{Kind: &tfpb.SavedObject_Resource{Resource: &tfpb.SavedResource{}}})
	b.addChild(id, "_create_resource", create.id)
	node := b.call(create, "resource")
	b.placed[r] = placement{id, node, node}

	initialize := r.initialize
	if contents := b.state.contents[r]; contents != nil {
		if initialize, err = traceTableFill(r.handle, contents[0], contents[1]); err != nil {
			return err
		}
		defer initialize.Close()
	}
	if initialize == nil {
		return nil
	}
	return b.addInitializer(id, initialize)
}

func (b *modelBuilder) addInitializer(resource int32, initialize *exec.Executable) error {
	var results []*graphdef.Value
	for _, spec := range bridge.WrapSpecs(initialize.Outputs()) {
		results = append(results, graphdef.TensorSpec(spec))
	}
	f, err := b.addFunction("initialize_resource", initialize, nil, graphdef.Tuple(results...))
	if err != nil {
		return err
	}
	b.addChild(resource, "_initialize", f.id)
	var inputs []string
	for _, capture := range f.captures {
		inputs = append(inputs, capture.atInit)
	}
	// One initializer may need what an earlier one made.
	inputs = append(inputs, b.initOps[max(0, len(b.initOps)-1):]...)
	b.initOps = append(b.initOps, "^"+b.graph.Call("resource/initialize", f.def, inputs...))
	return nil
}
