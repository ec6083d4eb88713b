package modelfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfgopher/tfgopher/internal/advice"
	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/savedobjects"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/keras/internal/traced"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// A savedModel is a SavedModel that Keras 2 wrote. It has each layer twice: as a config, and as traced functions.
type savedModel struct {
	*traced.Source
	metadata map[savedobjects.ID]config.Dict

	// What the last decoding has made of the objects.
	known  map[layers.Layer]savedobjects.ID
	traced []*traced.Layer
	copies map[*tf.Variable]*tf.Variable // for each variable of the known layers, the SavedModel's
}

const (
	kerasMetadataFile = "keras_metadata.pb"
	// callFunction returns a layer's outputs, and the losses that depend on its inputs.
	callFunction = "call_and_return_all_conditional_losses"
	// objectKey marks a layer's entry with its savedobjects.ID, a type that no JSON has.
	objectKey = "tfgopher_object"
)

var errSavedModelWeights = errors.New("a SavedModel's weights cannot be taken apart from its model")

func (f *File) openSavedModel(ctx context.Context, dir string) (err error) {
	source, err := traced.Open(ctx, dir, nil)
	if err != nil {
		return err
	}
	f.closers = append(f.closers, source)
	if !strings.HasPrefix(source.Node(savedobjects.Root).GetUserObject().GetIdentifier(), "_tf_keras_") {
		return fmt.Errorf("%s: it is a SavedModel that Keras 2 did not write, so it has no layers%w", dir,
			advice.New("; saving.Load opens it, and layers.Signature builds on it", "; train can still fine-tune a signature, with a folder for --out"))
	}
	f.saved = &savedModel{Source: source}
	if err := f.saved.readMetadata(filepath.Join(dir, kerasMetadataFile)); err != nil {
		return err
	}
	if f.Attachments, err = attachments.ReadFolder(filepath.Join(dir, "assets.extra", attachmentsFolder)); err != nil {
		return err
	}
	files, _ := os.ReadDir(filepath.Join(dir, "variables")) // a model may have none
	for _, file := range files {
		if info, err := os.Stat(filepath.Join(dir, "variables", file.Name())); err == nil {
			f.Size += int(info.Size())
		}
	}
	root := f.saved.metadata[savedobjects.Root]
	if f.Version = config.Text(root, "keras_version"); parseVersion(f.Version).major != 2 {
		f.Version = "2.15"
	}
	f.Model = config.Dict{"class_name": root["class_name"], "config": root["config"]}
	if root["config"] == nil {
		f.Model["config"] = config.Object(root, "model_config")["config"]
	}
	if training := config.Object(root, "training_config"); training != nil {
		f.Model["compile_config"] = asCompileConfig(training)
	}
	return nil
}

// readMetadata reads the JSON about each object. Before TensorFlow 2.5 that is in the object itself.
func (s *savedModel) readMetadata(path string) error {
	texts := map[savedobjects.ID][]byte{}
	for id, node := range s.Nodes {
		if text := node.GetUserObject().GetMetadata(); text != "" { //nolint:staticcheck // old files have it
			texts[savedobjects.ID(id)] = []byte(text)
		}
	}
	content, err := readPlainFile(path, maxConfigSize)
	if err == nil {
		err = parseKerasMetadata(content, texts)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return filecheck.ExplainPath(path, "Keras's metadata", err)
	}
	s.metadata = map[savedobjects.ID]config.Dict{}
	for id, text := range texts {
		object, err := parseObject(path, text)
		if err != nil {
			return err
		}
		s.metadata[id], _ = plainMetadata(object).(config.Dict)
	}
	return nil
}

// parseKerasMetadata reads the message SavedMetadata, a list of objects with an ID and JSON.
func parseKerasMetadata(message []byte, texts map[savedobjects.ID][]byte) error {
	const nodesField, idField, jsonField = 1, 2, 5
	return eachField(message, func(number protowire.Number, _ uint64, node []byte) error {
		if number != nodesField {
			return nil
		}
		var id savedobjects.ID
		var text []byte
		err := eachField(node, func(number protowire.Number, integer uint64, content []byte) error {
			switch number {
			case idField:
				id = savedobjects.ID(integer)
			case jsonField:
				text = content
			}
			return nil
		})
		if len(text) > 0 {
			texts[id] = text
		}
		return err
	})
}

// eachField visits the fields of a message, with the value of an integer or the content of a string.
func eachField(message []byte, visit func(number protowire.Number, integer uint64, content []byte) error) error {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		var integer uint64
		var content []byte
		switch kind {
		case protowire.VarintType:
			integer, _ = protowire.ConsumeVarint(message[tagSize:])
		case protowire.BytesType:
			content, _ = protowire.ConsumeBytes(message[tagSize:])
		}
		if err := visit(number, integer, content); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}

// plainMetadata spells shapes as lists, and drops the IDs of shared objects, for which those of the graph will serve.
func plainMetadata(tree any) any {
	return config.MapTree(tree, func(value any) (any, bool) {
		object, _ := value.(config.Dict)
		delete(object, "shared_object_id")
		return object["items"], object["class_name"] == "TensorShape"
	})
}

// hasMasks reports whether any layer was traced with a mask.
func (s *savedModel) hasMasks() bool {
	for id := range s.metadata {
		for _, trace := range s.Traces(s.Child(id, callFunction)) {
			for _, argument := range trace.Arguments {
				if specs, _ := traced.Flatten(argument.Value); argument.Name == "mask" && len(specs) > 0 {
					return true
				}
			}
		}
	}
	return false
}

// storedVariable is the value that an object's variable has in the checkpoint.
func (s *savedModel) storedVariable(path string, id savedobjects.ID) (storedValue, error) {
	v, err := s.Variable(id)
	if err != nil {
		return storedValue{}, err
	}
	return storedIn(path, v), nil
}

func storedIn(path string, v *tf.Variable) storedValue {
	present := stepwise.Share(v) // the variable's own shape may be unknown
	defer present.Close()
	return storedValue{path: path, shape: present.Shape(), read: func() (*tf.Tensor, error) {
		value := stepwise.Share(v)
		return value, value.Err()
	}}
}

// optimizerState lists the values of the root's optimizer as a legacy file of the same version would.
func (s *savedModel) optimizerState() (stored []storedValue, err error) {
	add := func(path string, id savedobjects.ID) {
		if err == nil && s.Node(id).GetVariable() != nil {
			var value storedValue
			value, err = s.storedVariable(path, id)
			stored = append(stored, value)
		}
	}
	optimizer := s.Child(savedobjects.Root, "optimizer")
	if steps := s.Child(optimizer, "_iterations"); steps != savedobjects.None { // from 2.11
		add("/0", steps)
		for _, id := range s.Items(s.Child(optimizer, "_variables")) {
			if id != steps {
				add("", id)
			}
		}
		add("", s.Child(optimizer, "_u_product")) // Nadam's
		return stored, err
	}
	add("/iter", s.Child(optimizer, "iter"))
	add("/momentum_cache", s.Child(optimizer, "_m_cache"))
	var names []string
	slots := map[string]map[savedobjects.ID]savedobjects.ID{}
	for _, slot := range s.Node(optimizer).GetSlotVariables() {
		if slots[slot.SlotName] == nil {
			names, slots[slot.SlotName] = append(names, slot.SlotName), map[savedobjects.ID]savedobjects.ID{}
		}
		slots[slot.SlotName][savedobjects.ID(slot.OriginalVariableNodeId)] = savedobjects.ID(slot.SlotVariableNodeId)
	}
	for _, name := range names {
		for _, weight := range s.Items(s.Child(savedobjects.Root, "trainable_variables")) {
			if slot, ok := slots[name][weight]; ok {
				add(name, slot)
			}
		}
	}
	return stored, err
}

// readWeights adds the weights of the known layers to values. The traced ones use the SavedModel's own.
func (s *savedModel) readWeights(values Values) error {
	for v, original := range s.copies {
		if err := values.read([]*tf.Variable{v}, []storedValue{storedIn("", original)}); err != nil {
			return err
		}
	}
	return nil
}

// freeCopied closes the variables that no traced layer uses, since the SavedModel stays open for those.
func (s *savedModel) freeCopied() {
	used := s.tracedVariables()
	for _, v := range s.Loaded() {
		if !used[v] {
			_ = v.Close()
		}
	}
}
