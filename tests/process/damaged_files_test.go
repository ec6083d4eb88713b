package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A corruption is what has become of a file.
type corruption struct {
	kind    string
	content []byte
	cause   string // what the message must say
}

func corruptionsOf(whole []byte) []corruption {
	// A checkpoint's data has no signature, so a file of full length must be caught by its checksums.
	other := func(start string) []byte { return append([]byte(start), make([]byte, len(whole))...) }
	corruptions := []corruption{
		{"missing", nil, "does not exist"},
		{"folder", nil, "folder"},
		{"empty", []byte{}, "is empty"},
		{"pointer", []byte("version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12345\n"), "git lfs pull"},
		{"other", []byte("<!DOCTYPE html><title>Sign in</title>"), "an HTML page"},
		{"other", other("\x89PNG\r\n\x1a\n"), "a PNG image"},
		{"other", other("\x80\x04\x95"), "a Python pickle"},
		{"other", other("some text\n"), ""},
		{"other", other(""), ""},
	}
	step := len(whole)/16 + 1
	if reference.Full() {
		step = len(whole)/2000 + 1
	}
	for length := 1; length < len(whole); length++ {
		if length <= 12 || length%step == 0 || length >= len(whole)-3 {
			corruptions = append(corruptions, corruption{"cut", whole[:length], "cut short"})
		}
	}
	return corruptions
}

// A fileCase is a file, or a member of an archive, and a way to read it.
type fileCase struct {
	file, member string
	read         func() error
	tolerated    string // the kinds of corruption that this file may have
}

func (v fileCase) corrupt(t *testing.T, h corruption, whole []byte) {
	succeed(t, os.RemoveAll(v.file))
	switch {
	case v.member != "":
		members := fixture.Unzip(t, whole)
		if members[v.member] = h.content; h.content == nil {
			delete(members, v.member)
		}
		succeed(t, os.WriteFile(v.file, fixture.Zip(t, members), 0o600))
	case h.kind == "folder":
		succeed(t, os.Mkdir(v.file, 0o700))
	case h.kind != "missing":
		succeed(t, os.WriteFile(v.file, h.content, 0o600))
	}
}

func TestDamagedFileGivesOneMessageWithItsNameAndTheCause(t *testing.T) {
	for group, cases := range map[string]func(*testing.T) map[string]fileCase{
		"published": publishedFileCases, "saving": savingFileCases, "keras": kerasFileCases, "data": dataFileCases,
	} {
		t.Run(group, func(t *testing.T) {
			for name, v := range cases(t) {
				t.Run(name, v.tryCorruptions)
			}
		})
	}
}

func (v fileCase) tryCorruptions(t *testing.T) {
	succeed(t, v.read())
	whole := fixture.ReadFile(t, v.file)
	part, names := whole, []string{v.file}
	if v.member != "" {
		part, names = fixture.Unzip(t, whole)[v.member], append(names, strings.TrimSuffix(filepath.Base(v.member), ".npy"))
	}
	for _, h := range corruptionsOf(part) {
		if strings.Contains(v.tolerated, h.kind) {
			continue
		}
		if v.member != "" && h.content == nil {
			h.cause = "no "
		}
		v.corrupt(t, h, whole)
		expect.OneLine(t, v.read(), append(names, h.cause)...)
	}
	succeed(t, os.RemoveAll(v.file))
	succeed(t, os.WriteFile(v.file, whole, 0o600))
}

func copyOfModel(t *testing.T, name string) string {
	dir := t.TempDir()
	succeed(t, os.CopyFS(dir, os.DirFS(reference.Model(t, name))))
	return dir
}

func closed[T io.Closer](opened T, err error) error {
	if err != nil {
		return err
	}
	return opened.Close()
}

const indexFile, valuesFile = "variables.index", "variables.data-00000-of-00001"

func publishedFileCases(t *testing.T) map[string]fileCase {
	all := map[string]fileCase{}
	for _, name := range []string{"half_plus_two_tf1", "half_plus_two_tf2"} {
		dir := filepath.Join(copyOfModel(t, name), "model")
		load := func() error { return closed(saving.Load(t.Context(), dir)) }
		for _, file := range []string{"saved_model.pb", "variables/" + indexFile, "variables/" + valuesFile} {
			all[name+"/"+file] = fileCase{file: filepath.Join(dir, file), read: load}
		}
		all[name+"/asset"] = fileCase{file: filepath.Join(dir, "assets/foo.txt"), read: load, tolerated: "folder empty other cut"}
	}
	legacy := filepath.Join(copyOfModel(t, "keras_hand_keypoints"), "model.h5")
	all["model.h5"] = fileCase{file: legacy, read: func() error { return closed(keras.Load(t.Context(), legacy)) }}
	return all
}

func savingFileCases(t *testing.T) map[string]fileCase {
	all := map[string]fileCase{}
	// One node, since a cut between two leaves a valid graph.
	node, err := proto.Marshal(&tfpb.GraphDef{Node: []*tfpb.NodeDef{{Name: "only", Op: "NoOp"}}})
	succeed(t, err)
	frozen := sparseFile(t, "frozen.pb", string(node), 0)
	all["frozen graph"] = fileCase{file: frozen, read: func() error { return closed(saving.LoadGraph(t.Context(), frozen)) }}

	asText, model := filepath.Join(t.TempDir(), "model"), &tfpb.SavedModel{}
	succeed(t, servingtest.Scale(2, 1)(t.Context(), asText))
	succeed(t, proto.Unmarshal(fixture.ReadFile(t, filepath.Join(asText, "saved_model.pb")), model))
	succeed(t, os.Remove(filepath.Join(asText, "saved_model.pb")))
	text := filepath.Join(asText, "saved_model.pbtxt")
	succeed(t, os.WriteFile(text, []byte(strings.TrimSpace(prototext.Format(model))), 0o600))
	all["saved_model.pbtxt"] = fileCase{file: text, tolerated: "folder", read: func() error { return closed(saving.Load(t.Context(), text)) }}

	checkpoint, variables := filepath.Join(t.TempDir(), "checkpoint"), fixture.NumberedWeights(summingDense(t))
	succeed(t, saving.WriteCheckpoint(t.Context(), checkpoint, variables))
	state := filepath.Join(checkpoint, "checkpoint")
	succeed(t, os.WriteFile(state, bytes.TrimSpace(fixture.ReadFile(t, state)), 0o600))
	for _, file := range []string{"checkpoint", indexFile, valuesFile} {
		all["checkpoint/"+file] = fileCase{file: filepath.Join(checkpoint, file), read: func() error {
			c, err := saving.OpenCheckpoint(t.Context(), checkpoint)
			if err != nil {
				return err
			}
			return c.Restore(t.Context(), variables)
		}}
	}

	lite := fixture.ScalingTFLite(t, filepath.Join(t.TempDir(), "model.tflite"), 2)
	whole := fixture.ReadFile(t, lite)
	succeed(t, os.WriteFile(lite, whole[:bytes.LastIndexByte(whole, 0x40)+1], 0o600)) // It ends with the last byte of the 2, as the converter's files end with no padding.
	all["model.tflite"] = fileCase{file: lite, read: func() error { return closed(saving.Load(t.Context(), lite)) }}

	served, warmup := modelWithWarmup(t, 1)
	all["warm-up"] = fileCase{file: warmup, tolerated: "missing folder empty", read: func() error {
		manager, err := serve(t, serving.Options{}, served)
		return errors.Join(err, manager.Close())
	}}
	return all
}

// modelWithWarmup returns the folder of a model, and its file of so many requests.
func modelWithWarmup(t *testing.T, requests int) (dir, file string) {
	dir = filepath.Join(t.TempDir(), "model")
	succeed(t, servingtest.Scale(2, 1)(t.Context(), dir))
	file = filepath.Join(dir, "assets.extra", "tf_serving_warmup_requests")
	var log servingpb.PredictionLog
	succeed(t, prototext.Unmarshal([]byte(`predict_log { request { inputs { key: "x" value { dtype: DT_FLOAT tensor_shape { dim { size: 1 } } } } } }`), &log))
	succeed(t, writeCopies(file, requests, &log))
	return dir, file
}

func writeCopies(path string, count int, message proto.Message) error {
	return data.WriteTFRecords(path, func(yield func([]byte, error) bool) {
		for i := 0; i < count && yield(proto.Marshal(message)); i++ {
		}
	}, data.TFRecordOptions{})
}

// serve returns a manager with the model "m".
func serve(t *testing.T, options serving.Options, dir string) (*serving.Manager, error) {
	options.Logger = slog.New(slog.DiscardHandler)
	manager, err := serving.NewManager(options)
	succeed(t, err)
	t.Cleanup(func() { _ = manager.Close() })
	return manager, manager.Configure(t.Context(), serving.ModelConfig{Name: "m", Path: dir})
}

func kerasFileCases(t *testing.T) map[string]fileCase {
	all, dir, model := map[string]fileCase{}, t.TempDir(), summingDense(t)
	for _, s := range append(slices.Clone(fixture.ModelStores), fixture.BackupStore) {
		if path := filepath.Join(dir, s.Name); filepath.Ext(path) != "" {
			succeed(t, s.Write(model, t.Context(), path))
			all[s.Name] = fileCase{file: path, read: func() error { return s.Read(model, t.Context(), path) }}
		}
	}
	backup := all[fixture.BackupStore.Name]
	backup.tolerated = "missing" // Training then starts afresh.
	all[fixture.BackupStore.Name] = backup
	for _, member := range []string{"config.json", "metadata.json", "model.weights.h5"} {
		v := all["model.keras"]
		v.member = member
		all["model.keras/"+member] = v
	}

	// Python keeps a learned vocabulary beside the config.
	const asset = "assets/layers/string_lookup/vocabulary.txt"
	words, input := filepath.Join(dir, "words.keras"), keras.InputWith(keras.InputOptions{DType: tf.String}, 1)
	lookup, err := keras.Sequential(input, &layers.StringLookup{Vocabulary: []string{"a"}})
	succeed(t, err)
	succeed(t, closed(lookup, lookup.Save(t.Context(), words)))
	members := fixture.Unzip(t, fixture.ReadFile(t, words))
	members["config.json"] = bytes.Replace(members["config.json"], []byte(`"vocabulary":["a"]`), []byte(`"vocabulary_size":7`), 1)
	members[asset] = []byte("[UNK]\none\ntwo\nthree\nfour\nfive\n")
	succeed(t, os.WriteFile(words, fixture.Zip(t, members), 0o600))
	all["model.keras/vocabulary"] = fileCase{file: words, member: asset, read: func() error { return closed(keras.Load(t.Context(), words)) }}
	return all
}

func dataFileCases(t *testing.T) map[string]fileCase {
	dir, x := t.TempDir(), tf.Ones(tf.Float32, 9, 4)
	npy, npz := filepath.Join(dir, "a.npy"), filepath.Join(dir, "a.npz")
	succeed(t, data.WriteNPY(npy, x))
	succeed(t, data.WriteNPZ(npz, tf.Named{"images": x, "labels": x}))
	readNPZ := func() error { return expect.ErrorOf(data.ReadNPZ(npz, "images")) }
	all := map[string]fileCase{
		"ReadNPY":    {file: npy, read: func() error { return expect.ErrorOf(data.ReadNPY(npy)) }},
		"FromNPY":    {file: npy, read: func() error { return firstFailure(t.Context(), data.FromNPY(npy)) }},
		"npz":        {file: npz, read: readNPZ},
		"npz/member": {file: npz, member: "images.npy", read: readNPZ},
	}
	for _, name := range []string{"a.tfrecord", "a.tfrecord.gz"} {
		path := filepath.Join(dir, name) // One record, since a cut between two leaves a valid file.
		succeed(t, writeCopies(path, 1, &tfpb.NodeDef{Name: fmt.Sprint(x)}))
		all[name] = fileCase{file: path, read: func() error { return firstFailure(t.Context(), data.FromTFRecords(path)) }}
	}
	return all
}

// firstFailure reads a whole dataset.
func firstFailure(ctx context.Context, ds *data.Dataset) error {
	for _, err := range ds.All(ctx) {
		if err != nil {
			return err
		}
	}
	return nil
}
