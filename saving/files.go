package saving

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// The parts of a SavedModel.
const (
	binaryModelFile = "saved_model.pb"
	textModelFile   = "saved_model.pbtxt"
	variablesFolder = "variables"
	assetsFolder    = "assets"

	serveTag         = "serve"
	initSignature    = "__saved_model_init_op"
	predictMethod    = "tensorflow/serving/predict"
	maxMessageBytes  = math.MaxInt32
	savedModelFormat = filecheck.Format("a SavedModel")
	graphFormat      = filecheck.Format("a SavedModel's folder or a frozen graph")
)

type child = tfpb.TrackableObjectGraph_TrackableObject_ObjectReference

func variablesPrefix(dir string) string { return filepath.Join(dir, variablesFolder, "variables") }

// modelFile returns the file that describes the SavedModel in dir, or "".
func modelFile(dir string) string {
	for _, name := range []string{binaryModelFile, textModelFile} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// modelFolder returns the SavedModel's folder that path stands for, or "" if
// path is some other file.
func modelFolder(path string) (string, error) {
	info, err := os.Stat(path)
	switch name := filepath.Base(path); {
	case err != nil:
		return "", filecheck.ExplainPath(path, graphFormat, err)
	case info.IsDir():
		return path, nil
	case name == binaryModelFile || name == textModelFile:
		return filepath.Dir(path), nil
	}
	return "", nil
}

func readMetaGraphs(dir string) ([]*tfpb.MetaGraphDef, error) {
	var model tfpb.SavedModel
	file := cmp.Or(modelFile(dir), filepath.Join(dir, binaryModelFile))
	err := readMessage(file, &model)
	if err == nil && len(model.MetaGraphs) == 0 && model.SavedModelSchemaVersion != 0 {
		err = io.ErrUnexpectedEOF
	} else if err == nil && (len(model.MetaGraphs) == 0 || model.MetaGraphs[0].GraphDef == nil) {
		err = errors.New("it holds no graph with tags; if it is a frozen graph, give the file another name and load that")
	}
	if errors.Is(err, fs.ErrNotExist) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range slices.Backward(entries) {
			if below := filepath.Join(dir, entry.Name()); modelFile(below) != "" {
				return nil, fmt.Errorf("%w; there is one in %s", filecheck.ExplainPath(file, savedModelFormat, err), below)
			}
		}
	}
	return model.MetaGraphs, filecheck.ExplainPath(file, savedModelFormat, err)
}

func readGraph(file string) (*tfpb.GraphDef, error) {
	var graph tfpb.GraphDef
	err := readMessage(file, &graph)
	if err == nil && len(graph.Node) == 0 {
		err = errors.New("it has no nodes")
	}
	return &graph, filecheck.ExplainPath(file, graphFormat, err)
}

func readMessage(file string, message proto.Message) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	if info.Size() > maxMessageBytes {
		return fmt.Errorf("it has %d bytes, and the format's limit is 2 GiB", info.Size())
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if strings.EqualFold(filepath.Ext(file), ".pbtxt") {
		return parseText(data, message)
	}
	if proto.Unmarshal(data, message) != nil {
		return errors.New("it is cut short, damaged or of another format")
	}
	return nil
}

func parseText(text []byte, message proto.Message) error {
	if err := (prototext.UnmarshalOptions{DiscardUnknown: true, Resolver: assetResolver{}}).Unmarshal(text, message); err != nil {
		return fmt.Errorf("it is cut short, damaged or of another format (%.200q)", err)
	}
	return nil
}

// assetResolver finds the one message that a graph in text form names by URL.
// Our copy of it is registered under another name.
type assetResolver struct{ *protoregistry.Types }

func (assetResolver) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if path.Base(url) != "tensorflow.AssetFileDef" {
		return nil, protoregistry.NotFound
	}
	return (&tfpb.AssetFileDef{}).ProtoReflect().Type(), nil
}

// chooseMetaGraph returns the graph with exactly these tags. With no tags it
// returns the only graph, or the one for serving.
func chooseMetaGraph(graphs []*tfpb.MetaGraphDef, tags []string) (chosen *tfpb.MetaGraphDef, available []string) {
	if len(tags) == 0 && len(graphs) == 1 {
		return graphs[0], nil
	}
	for _, graph := range graphs {
		set := tagSet(graph.MetaInfoDef.GetTags())
		if set == cmp.Or(tagSet(tags), serveTag) {
			return graph, nil
		}
		available = append(available, set)
	}
	return nil, available
}

func tagSet(tags []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(tags))), ",")
}
