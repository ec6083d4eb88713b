package saving

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/saving/internal/graphdef"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A source is one graph of a SavedModel, as read from its folder.
type source struct {
	dir    string
	meta   *tfpb.MetaGraphDef
	index  *graphdef.Index
	assets []savedAsset
	values map[int32]*tf.Tensor // Of a snapshot's variables, by object, in place of a checkpoint.
}

type savedAsset struct {
	file   *assetFile
	tensor string // The graph's input for the file's path.
}

// damaged reports a graph that parses but makes no sense.
func (s *source) damaged(format string, args ...any) error {
	return filecheck.ExplainPath(modelFile(s.dir), savedModelFormat, fmt.Errorf(format, args...))
}

// signaturesOf yields the signatures that users call, sorted by key.
func signaturesOf(meta *tfpb.MetaGraphDef) iter.Seq2[string, *tfpb.SignatureDef] {
	return func(yield func(string, *tfpb.SignatureDef) bool) {
		for _, key := range slices.Sorted(maps.Keys(meta.SignatureDef)) {
			if !strings.HasPrefix(key, "__saved_model_") && !yield(key, meta.SignatureDef[key]) {
				return
			}
		}
	}
}

// initOps returns the nodes that fill tables and such. Their place has moved twice.
func (s *source) initOps() []string {
	if def := s.meta.SignatureDef[initSignature]; def != nil {
		return []string{def.Outputs[initSignature].GetName()}
	}
	for _, collection := range []string{"saved_model_main_op", "legacy_init_op"} {
		if nodes := s.meta.CollectionDef[collection].GetNodeList().GetValue(); len(nodes) > 0 {
			return nodes
		}
	}
	return nil
}

func findAssets(dir string, meta *tfpb.MetaGraphDef, copied *temporaryFolder) ([]savedAsset, error) {
	defs := meta.AssetFileDef
	if len(defs) == 0 {
		for _, packed := range meta.CollectionDef["saved_model_assets"].GetAnyList().GetValue() {
			def := &tfpb.AssetFileDef{}
			if err := proto.Unmarshal(packed.Value, def); err != nil {
				return nil, filecheck.ExplainPath(modelFile(dir), savedModelFormat, err)
			}
			defs = append(defs, def)
		}
	}
	var assets []savedAsset
	for _, def := range defs {
		if def.Filename != "" && !filepath.IsLocal(def.Filename) {
			return nil, fmt.Errorf("%s: the asset %q is outside the model's folder", modelFile(dir), def.Filename)
		}
		file, err := findAssetFile(filepath.Join(dir, assetsFolder, def.Filename))
		if err != nil {
			return nil, err
		}
		file.folder = copied
		assets = append(assets, savedAsset{file, def.TensorInfo.GetName()})
	}
	return assets, nil
}

func findAssetFile(path string) (*assetFile, error) {
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		if filecheck.Detect(filecheck.Head(f)) == filecheck.LFS {
			err = errors.New("the asset is a Git LFS pointer")
		}
	}
	if err != nil {
		return nil, filecheck.ExplainPath(path, "an asset", err)
	}
	absolute, err := filepath.Abs(path)
	return &assetFile{path: absolute}, err
}
