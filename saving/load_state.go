package saving

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/op"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

type storedObject = tfpb.TrackableObjectGraph_TrackableObject

// openCheckpoint pairs each object with its record in the checkpoint, by
// following equal names from both roots.
func (l *objectLoader) openCheckpoint() (err error) {
	if l.checkpoint, err = openCheckpoint(variablesPrefix(l.dir)); err != nil {
		return err
	}
	records := l.checkpoint.objects.Nodes
	l.stored = map[int32]*storedObject{}
	var queue []int32
	pair := func(id, record int32) {
		if id >= 0 && int(id) < len(l.nodes) && l.stored[id] == nil && record >= 0 && int(record) < len(records) {
			l.stored[id] = records[record]
			queue = append(queue, id)
		}
	}
	pair(0, 0)
	for i := 0; i < len(queue); i++ {
		named := map[string]int32{}
		for _, c := range l.stored[queue[i]].Children {
			named[c.LocalName] = c.NodeId
		}
		for _, c := range l.nodes[queue[i]].Children {
			if record, ok := named[c.LocalName]; ok {
				pair(c.NodeId, record)
			}
		}
	}
	// The slots of an old optimizer hang on the variable that they are for.
	type slot struct {
		of   *storedObject
		name string
	}
	for _, optimizer := range slices.Clone(queue) {
		slots := map[slot]int32{}
		for _, s := range l.stored[optimizer].SlotVariables {
			if of := int(s.OriginalVariableNodeId); of >= 0 && of < len(records) {
				slots[slot{records[of], s.SlotName}] = s.SlotVariableNodeId
			}
		}
		for _, s := range l.nodes[optimizer].SlotVariables {
			if record, ok := slots[slot{l.stored[s.OriginalVariableNodeId], s.SlotName}]; ok {
				pair(s.SlotVariableNodeId, record)
			}
		}
	}
	return nil
}

func (l *objectLoader) restoreVariables(ctx context.Context) error {
	if l.values == nil && slices.ContainsFunc(l.nodes, func(n *tfpb.SavedObject) bool { return n.GetVariable() != nil || len(n.SaveableObjects) > 0 }) {
		if err := l.openCheckpoint(); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(l.nodes, func(n *tfpb.SavedObject) bool { return n.RegisteredSaver != "" }) {
		return needsSession("it has objects with a saver of their own")
	}
	// Keras lists its weights in order. Other variables follow in the file's order.
	used := l.used()
	var ids []int32
	for _, c := range l.node(l.child(0, "variables")).GetChildren() {
		if _, ok := slices.BinarySearch(used, c.NodeId); ok {
			ids = append(ids, c.NodeId)
		}
	}
	for _, id := range append(ids, used...) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if l.nodes[id].GetVariable() != nil && l.captures[id] == nil {
			if err := l.restoreVariable(id); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *objectLoader) restoreVariable(id int32) error {
	saved := l.nodes[id].GetVariable()
	spec := graphdef.Spec(cmp.Or(saved.Name, l.paths[id]), saved.Dtype, saved.Shape)
	if value := l.values[id]; value != nil {
		return l.addVariable(id, spec, value)
	}
	key := ""
	for _, attribute := range l.stored[id].GetAttributes() {
		if attribute.Name == valueAttribute {
			key = attribute.CheckpointKey
		}
	}
	if !l.checkpoint.has(key) {
		l.problems[id] = missingVariable(spec.Name)
		return nil
	}
	value, err := l.checkpoint.read(key)
	if err != nil {
		return err
	}
	defer value.Close()
	if value.DType() != spec.DType || !value.Shape().Compatible(spec.Shape) {
		return tf.Errorf(tf.DataLoss, "%s.index belongs to another model: it holds %q as %v %v, and the model needs %v %v",
			l.checkpoint.prefix, spec.Name, value.DType(), value.Shape(), spec.DType, spec.Shape)
	}
	return l.addVariable(id, spec, value)
}

func (l *objectLoader) addVariable(id int32, spec tf.Spec, value *tf.Tensor) error {
	// Unlike tf.NewVariable, this keeps a dimension that the model may change unknown.
	v, err := engine.DeclareVariableIn(l.life.scope(nil), engine.Spec{Name: spec.Name, DType: engine.DType(spec.DType), Shape: engine.Shape(spec.Shape)}, "")
	if err != nil {
		return l.damaged("variable %q: %w", spec.Name, err)
	}
	l.life.own(v.Close)
	v.SetTrainable(l.nodes[id].GetVariable().Trainable)
	l.captures[id] = v.Handle(nil)
	if !slices.ContainsFunc(l.node(l.child(0, storedConstants)).GetChildren(), func(c *child) bool { return c.NodeId == id }) {
		l.ordered = append(l.ordered, (*tf.Variable)(v))
	}
	return (*tf.Variable)(v).Assign(nil, value)
}

// restoreResources brings tables and the like to life, in the order that Python does.
func (l *objectLoader) restoreResources(ctx context.Context) error {
	for id, node := range l.nodes {
		if node.GetResource() == nil {
			continue
		}
		if err := l.restoreContents(int32(id)); err != nil {
			return err
		}
		for _, function := range l.functionsAt(l.child(int32(id), "_initialize")) {
			initialize, err := l.bind(function)
			if err != nil {
				return err
			}
			if err := runAndDiscard(l.life.scope(engine.NewScope(ctx)), initialize); err != nil {
				return fmt.Errorf("%s: initializing %q: %w", l.dir, l.paths[int32(id)], err)
			}
			l.resources[int32(id)].initialize = initialize
		}
	}
	return nil
}

func (l *objectLoader) createResource(id int32) (*engine.Tensor, error) {
	functions := l.functionsAt(l.child(id, "_create_resource"))
	if len(functions) != 1 {
		return nil, needsSession(fmt.Sprintf("it has no function that creates %q", l.paths[id]))
	}
	create, err := l.bind(functions[0])
	if err != nil {
		return nil, err
	}
	r := l.resources[id]
	if err := r.start(l.life.scope(nil), create); err != nil {
		return nil, fmt.Errorf("%s: creating %q: %w", l.dir, l.paths[id], err)
	}
	l.life.own(r.close)
	return r.handle, nil
}

// restoreContents fills a mutable table from the checkpoint.
func (l *objectLoader) restoreContents(id int32) error {
	for _, attribute := range l.stored[id].GetAttributes() {
		key := strings.TrimSuffix(attribute.CheckpointKey, "-keys")
		if attribute.Name == "OBJECT_CONFIG_JSON" || strings.HasSuffix(key, "-values") {
			continue
		}
		if !l.checkpoint.has(key+"-keys") || !l.checkpoint.has(key+"-values") {
			return needsSession(fmt.Sprintf("only its own graph can restore %q", l.paths[id]))
		}
		handle, err := l.capture(id)
		if err != nil {
			return err
		}
		contents := make([]*tf.Tensor, 2)
		defer tensorlist.CloseAll(contents)
		for i, suffix := range []string{"-keys", "-values"} {
			if contents[i], err = l.checkpoint.read(key + suffix); err != nil {
				return err
			}
		}
		l.resources[id].keys, l.resources[id].values = contents[0].DType(), contents[1].DType()
		if err := op.LookupTableImportV2(nil, (*tf.Tensor)(handle), contents[0], contents[1]); err != nil {
			return fmt.Errorf("%s: restoring %q: %w", l.dir, l.paths[id], err)
		}
	}
	return nil
}

// scopeSharedNames gives this load's resources names of their own, since equal
// names would be one resource for every model in the process.
func (l *objectLoader) scopeSharedNames() {
	suffix, creators := uniqueName("_load"), l.creators()
	for id, node := range l.nodes {
		if node.GetResource() != nil {
			l.resources[int32(id)] = &resource{}
		}
	}
	for name, function := range l.index.Functions {
		for _, node := range function.NodeDef {
			shared := string(node.Attr["shared_name"].GetS())
			if !hasSharedName(node) || shared == engine.Anonymous {
				continue
			}
			if shared == "" && node.Attr["use_node_name_sharing"].GetB() && !creators[name] {
				shared = node.Name
			}
			if node.Attr == nil {
				node.Attr = graphdef.Attrs{}
			}
			node.Attr["shared_name"] = graphdef.String(cmp.Or(shared, name+"/"+node.Name) + suffix)
			if isNamedState(node) && !creators[name] {
				l.life.own(func() { destroyByName(node) })
			}
		}
	}
}

// creators returns the functions that make the model's resources.
func (l *objectLoader) creators() map[string]bool {
	creators := map[string]bool{}
	for id, node := range l.nodes {
		if node.GetResource() != nil {
			for _, function := range l.functionsAt(l.child(int32(id), "_create_resource")) {
				creators[function] = true
			}
		}
	}
	return creators
}

// chooseTenant keeps a model in the main context if its functions find resources by name.
func (l *objectLoader) chooseTenant() error {
	creators := l.creators()
	for name, function := range l.index.Functions {
		if !creators[name] && slices.ContainsFunc(function.NodeDef, func(node *tfpb.NodeDef) bool {
			return hasSharedName(node) && string(node.Attr["shared_name"].GetS()) != engine.Anonymous
		}) {
			l.life.tenant = l.life.tenant.InMainContext()
		}
	}
	return nil
}

func hasSharedName(node *tfpb.NodeDef) bool {
	def, _ := engine.OpDef(node.Op)
	return slices.ContainsFunc(def.GetAttr(), func(attr *tfpb.OpDef_AttrDef) bool { return attr.Name == "shared_name" })
}
