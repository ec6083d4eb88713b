package saving

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const (
	signatureMap = "signature_map"
	kerasKey     = "serve"
	// graphVersion is that of TensorFlow 2.18, the oldest library that we run on.
	graphVersion = 1994
)

// A modelBuilder describes a model twice, as the format wants: as a graph, which
// sessions run, and as a tree of objects, which Python rebuilds.
type modelBuilder struct {
	state     *snapshot
	graph     graphdef.Builder
	objects   *tfpb.SavedObjectGraph
	functions map[string]*tfpb.FunctionDef
	placed    map[any]placement

	rootNames, functionNames, assetNames naming.Set

	storedNames []string // Of the snapshot's variables, in the checkpoint.
	assets      []*tfpb.AssetFileDef
	assetPaths  map[string]string // By name in the model, where to copy from.
	initOps     []string
}

// A placement is where something that functions capture is found.
type placement struct {
	id     int32  // In the tree of objects.
	tensor string // In the graph.
	atInit string // In the graph, while the model is being initialized.
}

func newModelBuilder(state *snapshot) *modelBuilder {
	b := &modelBuilder{
		state:     state,
		objects:   &tfpb.SavedObjectGraph{ConcreteFunctions: map[string]*tfpb.SavedConcreteFunction{}},
		functions: map[string]*tfpb.FunctionDef{}, placed: map[any]placement{}, assetPaths: map[string]string{},
	}
	b.addObject(container("_generic_user_object"))
	// Python gives these attributes of the root a meaning.
	for _, name := range strings.Fields("signatures variables trainable_variables graph_debug_info tensorflow_version serve " + storedConstants) {
		b.rootNames.Take(name)
	}
	return b
}

func (b *modelBuilder) build(signatures map[string]tracedEndpoint) (*tfpb.SavedModel, error) {
	version, err := tf.Version()
	if err != nil {
		return nil, err
	}
	meta := &tfpb.MetaGraphDef{
		MetaInfoDef:    &tfpb.MetaGraphDef_MetaInfoDef{Tags: []string{serveTag}, TensorflowVersion: version},
		SignatureDef:   map[string]*tfpb.SignatureDef{},
		ObjectGraphDef: b.objects,
	}
	if meta.SaverDef, err = b.addVariables(); err != nil {
		return nil, err
	}
	list := b.addChild(0, "signatures", b.addObject(container(signatureMap)))
	for _, key := range slices.Sorted(maps.Keys(signatures)) {
		def, id, err := b.addSignature(key, signatures[key])
		if err != nil {
			return nil, fmt.Errorf("signature %q: %w", key, err)
		}
		keys := []string{key}
		if _, taken := signatures[kerasKey]; key == DefaultSignature && !taken {
			keys = append(keys, kerasKey)
		}
		for _, key := range keys {
			meta.SignatureDef[key] = def
			b.addChild(list, key, id)
		}
	}
	if len(b.initOps) > 0 {
		var ports graphdef.Ports
		ports.Add(tf.Spec{Name: initSignature}, b.graph.Add("initialize", "NoOp", nil, b.initOps...))
		meta.SignatureDef[initSignature] = &tfpb.SignatureDef{Outputs: ports.Infos()}
	}
	library := &tfpb.FunctionDefLibrary{RegisteredGradients: b.addGradients()}
	for _, name := range slices.Sorted(maps.Keys(b.functions)) {
		library.Function = append(library.Function, b.functions[name])
	}
	meta.AssetFileDef = b.assets
	meta.GraphDef = &tfpb.GraphDef{Node: b.graph.Nodes, Library: library, Versions: &tfpb.VersionDef{Producer: graphVersion, MinConsumer: 12}}
	graphdef.ClearDevices(meta.GraphDef)
	return &tfpb.SavedModel{SavedModelSchemaVersion: 1, MetaGraphs: []*tfpb.MetaGraphDef{meta}}, nil
}

func container(kind string) *tfpb.SavedObject {
	return &tfpb.SavedObject{Kind: &tfpb.SavedObject_UserObject{UserObject: &tfpb.SavedUserObject{
		Identifier: kind, Version: &tfpb.VersionDef{Producer: 1, MinConsumer: 1},
	}}}
}

func (b *modelBuilder) addObject(object *tfpb.SavedObject) (id int32) {
	b.objects.Nodes = append(b.objects.Nodes, object)
	return int32(len(b.objects.Nodes) - 1)
}

// addChild returns id again.
func (b *modelBuilder) addChild(parent int32, name string, id int32) int32 {
	node := b.objects.Nodes[parent]
	node.Children = append(node.Children, &child{NodeId: id, LocalName: name})
	return id
}

// addToRoot adds an attribute to the root object, under a free name like the one given.
func (b *modelBuilder) addToRoot(name string, object *tfpb.SavedObject) (id int32, attribute string) {
	attribute = b.rootNames.Take(strings.ReplaceAll(graphdef.ValidName(name), "/", "_"))
	return b.addChild(0, attribute, b.addObject(object)), attribute
}

func (b *modelBuilder) addVariables() (*tfpb.SaverDef, error) {
	all := b.addChild(0, "variables", b.addObject(container("trackable_list_wrapper")))
	trainable := b.addChild(0, "trainable_variables", b.addObject(container("trackable_list_wrapper")))
	constants := sync.OnceValue(func() int32 { return b.addChild(0, storedConstants, b.addObject(container("trackable_list_wrapper"))) })
	appendTo := func(list, id int32) { b.addChild(list, strconv.Itoa(len(b.objects.Nodes[list].Children)), id) }
	var handles []tf.Spec
	for i, v := range b.state.variables {
		if err := b.state.values[i].Err(); err != nil {
			return nil, fmt.Errorf("variable %q: %w", v.Name(), err)
		}
		spec := tf.Spec{Name: v.Name(), DType: v.DType(), Shape: v.Shape()}
		spec.Name = b.graph.Variable(spec)
		saved := &tfpb.SavedVariable{Name: spec.Name, Dtype: tfpb.DataType(spec.DType), Shape: graphdef.ShapeProto(spec.Shape), Trainable: v.Trainable()}
		id, attribute := b.addToRoot(spec.Name, &tfpb.SavedObject{Kind: &tfpb.SavedObject_Variable{Variable: saved}})
		if b.state.holdsConstant(v) {
			appendTo(constants(), id)
		} else {
			appendTo(all, id)
		}
		if saved.Trainable {
			appendTo(trainable, id)
		}
		b.placed[v] = placement{id, spec.Name, spec.Name}
		b.storedNames, handles = append(b.storedNames, attribute), append(handles, spec)
	}
	return b.addSaver(handles), nil
}

// addSaver adds the nodes with which a session restores and saves the variables.
func (b *modelBuilder) addSaver(handles []tf.Spec) *tfpb.SaverDef {
	g := &b.graph
	filename := g.Placeholder(tf.Spec{Name: "saver/filename", DType: tf.String, Shape: tf.Shape{}})
	var restored, saved []string
	if count := len(handles); count > 0 {
		keys, dtypes := make([]string, count), make([]tf.DType, count)
		for i, handle := range handles {
			keys[i], dtypes[i] = b.storedNames[i]+valueSuffix, handle.DType
		}
		inputs := []string{
			filename,
			g.Const("saver/keys", graphdef.Strings(tf.Shape{count}, keys...)),
			g.Const("saver/slices", graphdef.Strings(tf.Shape{count}, make([]string, count)...)),
		}
		attrs := graphdef.Attrs{"dtypes": graphdef.Types(dtypes)}
		values := g.Add("saver/restore", "RestoreV2", attrs, slices.Clone(inputs)...)
		for i, handle := range handles {
			dtype := graphdef.Attrs{"dtype": graphdef.Type(handle.DType)}
			restored = append(restored, "^"+g.Add("saver/assign", "AssignVariableOp", dtype, handle.Name, graphdef.TensorName(values, i)))
			inputs = append(inputs, g.Add("saver/read", "ReadVariableOp", dtype, handle.Name))
		}
		saved = append(saved, "^"+g.Add("saver/save", "SaveV2", attrs, inputs...))
	}
	done := g.Add("saver/saved", "Identity", graphdef.Attrs{"T": graphdef.Type(tf.String)}, append([]string{filename}, saved...)...)
	return &tfpb.SaverDef{
		FilenameTensorName: graphdef.TensorName(filename, 0),
		SaveTensorName:     graphdef.TensorName(done, 0),
		RestoreOpName:      g.Add("saver/restore_all", "NoOp", nil, restored...),
		Version:            tfpb.SaverDef_V2,
	}
}
