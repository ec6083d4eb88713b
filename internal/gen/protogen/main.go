// Command protogen writes third_party/tfpb and third_party/servingpb from the
// message descriptors in the pinned Python packages. Its one argument is the
// root of the repository.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"os"
	"path"
	"path/filepath"
	"strings"

	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/tfgopher/tfgopher/internal/gen/pyscript"
)

//go:embed descriptors.py
var script string

const (
	modulePath = "github.com/tfgopher/tfgopher"
	credit     = "// Generated from message definitions that are copyright The TensorFlow Authors,\n" +
		"// under the Apache License 2.0. Run `go generate ./third_party/...` to regenerate.\n\n"
)

// roots are the files that we use, by folder. What they import comes with them.
var roots = []struct{ folder, names string }{
	{"tensorflow/core/framework", "device_attributes function graph kernel_def op_def step_stats summary tensor variable"},
	{"tensorflow/core/protobuf", "config fingerprint meta_graph named_tensor saved_model saved_object_graph " +
		"tensor_bundle tensorflow_server trackable_object_graph"},
	{"tensorflow/core/example", "example"},
	{"tensorflow/core/util", "event"},
	{"tensorflow/python/training", "checkpoint_state"},
	{"tensorflow_serving/apis", "classification get_model_metadata get_model_status inference model_management " +
		"predict prediction_log regression"},
	{"tensorflow_serving/config", "model_server_config"},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: protogen ROOT")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal("protogen: ", err)
	}
}

func run(root string) error {
	files, err := readDescriptors(root)
	if err != nil {
		return err
	}
	sources, err := generate(files)
	if err != nil {
		return err
	}
	stale, err := bindingFiles(root)
	if err != nil {
		return err
	}
	for _, name := range stale {
		if err := os.Remove(name); err != nil {
			return err
		}
	}
	for _, source := range sources {
		name := pathOf(root, source)
		if _, err := os.Stat(name); err == nil {
			return fmt.Errorf("two .proto files would both become %s", name)
		}
		if err := os.WriteFile(name, []byte(credit+source.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func bindingFiles(root string) ([]string, error) {
	return filepath.Glob(filepath.Join(root, "third_party", "*pb", "*.pb.go"))
}

func pathOf(root string, source *pluginpb.CodeGeneratorResponse_File) string {
	return filepath.Join(root, strings.TrimPrefix(source.GetName(), modulePath))
}

func readDescriptors(root string) ([]*descriptorpb.FileDescriptorProto, error) {
	var args []string
	for _, r := range roots {
		for name := range strings.FieldsSeq(r.names) {
			args = append(args, path.Join(r.folder, name+".proto"))
		}
	}
	data, err := pyscript.Output(root, script, args...)
	if err != nil {
		return nil, fmt.Errorf("reading descriptors: %w", err)
	}
	var set descriptorpb.FileDescriptorSet
	err = proto.Unmarshal(data, &set)
	return set.File, err
}

func generate(files []*descriptorpb.FileDescriptorProto) ([]*pluginpb.CodeGeneratorResponse_File, error) {
	request := &pluginpb.CodeGeneratorRequest{ProtoFile: files}
	var packages []string
	for _, file := range files {
		name, pkg := file.GetName(), "tfpb"
		if strings.HasPrefix(name, "google/protobuf/") {
			continue
		}
		if strings.Contains(name, "/tensorflow_serving/") {
			pkg = "servingpb"
		}
		request.FileToGenerate = append(request.FileToGenerate, name)
		packages = append(packages, fmt.Sprintf("M%s=%s/third_party/%s", name, modulePath, pkg))
	}
	request.Parameter = new(strings.Join(packages, ","))
	plugin, err := protogen.Options{}.New(request)
	if err != nil {
		return nil, err
	}
	for _, file := range plugin.Files {
		if !file.Generate {
			continue
		}
		if strings.Contains(file.Desc.Path(), "/xla/") {
			// These have namesakes under tensorflow/, which import them.
			folder, name := path.Split(file.GeneratedFilenamePrefix)
			file.GeneratedFilenamePrefix = folder + "xla_" + name
		}
		gengo.GenerateFile(plugin, file)
	}
	response := plugin.Response()
	if response.Error != nil {
		return nil, errors.New(response.GetError())
	}
	return response.File, nil
}
