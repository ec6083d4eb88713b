package agreement

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/keras"
)

// FuzzKerasFolder changes the models that lie in several files, and those of older layouts. It wants a model, or an error that names one of the files.
func FuzzKerasFolder(f *testing.F) {
	seeds := []struct{ release, folder, model string }{
		{"3.16.0", "sharded", ""}, {"3.16.0", "unzipped", ""}, {"2.2.4", "apart", ""}, {"2.15.0", "hub", ""}, {"2.15.0", "hub", "module"},
		{"2.13.1", "vocabularies", ""}, {"2.2.4-theano", "kernel_adam", ""},
	}
	for i := range seeds {
		f.Add(uint8(i), uint8(1), []byte{0, 30, 4, 0})
	}
	f.Fuzz(func(t *testing.T, seed, member uint8, script []byte) {
		edits, ok := editsIn(script)
		if !ok || len(edits) == 0 {
			return
		}
		chosen := seeds[int(seed)%len(seeds)]
		dir := filepath.Join(unpackRelease(t, chosen.release), chosen.folder)
		path, options := recordedModel(dir).open(t)
		if chosen.model != "" {
			path = filepath.Join(dir, chosen.model)
		}
		var files []string
		succeed(t, filepath.WalkDir(filepath.Join(dir, chosen.model), func(file string, entry fs.DirEntry, err error) error {
			// FuzzSavedModel has the graphs.
			if err == nil && !entry.IsDir() && !slices.Contains([]string{"answers.json", "saved_model.pb", "fingerprint.pb"}, entry.Name()) {
				files = append(files, file)
			}
			return err
		}))
		file := files[int(member)%len(files)]
		succeed(t, os.WriteFile(file, editMember(t, file, edits), 0o600))
		options.Logger = slog.New(slog.DiscardHandler)
		model, err := keras.LoadWith(t.Context(), path, options)
		if err != nil {
			expectShortRefusal(t, err, dir)
			return
		}
		succeed(t, model.Close())
	})
}

func editMember(t *testing.T, file string, edits []edit) []byte {
	content := fixture.ReadFile(t, file)
	switch {
	case filepath.Ext(file) == ".json":
		for _, e := range edits {
			content = e.changeJSON(content)
		}
		return content
	case filepath.Base(file) == "keras_metadata.pb" && edits[0].action < 240:
		var root json.RawMessage
		succeed(t, json.NewDecoder(bytes.NewReader(content[bytes.Index(content, []byte(`{"name"`)):])).Decode(&root))
		for _, e := range edits {
			root = e.changeJSON(root)
		}
		// A later record of the root replaces the first.
		node := protowire.AppendBytes(protowire.AppendTag(nil, 5, protowire.BytesType), root)
		return protowire.AppendBytes(protowire.AppendTag(content, 1, protowire.BytesType), node)
	}
	return editKerasFile(t, content, edits)
}
