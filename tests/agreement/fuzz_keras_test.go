package agreement

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
)

// An edit changes one part of a model's description. Random bytes would seldom get past its syntax.
type edit struct{ place, action, other int }

// editsIn reads up to three edits, and reports false if there are more.
func editsIn(script []byte) (edits []edit, ok bool) {
	for ; len(script) >= 4; script = script[4:] {
		edits = append(edits, edit{int(binary.BigEndian.Uint16(script)), int(script[2]), int(script[3])})
	}
	return edits, len(edits) <= 3
}

func (e edit) changeByte(data []byte) []byte {
	data = bytes.Clone(data)
	data[e.place%len(data)] = byte(e.other)
	return data
}

var awkwardJSON = strings.Fields(`null true false 0 1 -1 2 3 0.5 -1e999 NaN 4294967296 9223372036854775807 -9223372036854775808
	"" "x" "int8" "string" "bool" "complex64" [] [0] [-1] [null] [[]] [0,0] [1,1] [-5,99] [null,null,null] [1,1,1,1,1,1] {} {"class_name":"Dense"}`)

// changeJSON removes one value, or puts an awkward one or a copy of another in its place.
func (e edit) changeJSON(text []byte) []byte {
	var tree any
	action := e.action % (len(awkwardJSON) + 8)
	if json.Unmarshal(text, &tree) != nil || action == len(awkwardJSON) {
		return e.changeByte(text)
	}
	var values []any
	var setters []func(any)
	var walk func(value any, set func(any))
	walk = func(value any, set func(any)) {
		values, setters = append(values, value), append(setters, set)
		switch value := value.(type) {
		case []any:
			for i, item := range value {
				walk(item, func(v any) { value[i] = v })
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				walk(value[key], func(v any) {
					if value[key] = v; v == nil {
						delete(value, key)
					}
				})
			}
		}
	}
	walk(tree, func(v any) { tree = v })
	const marker = `"\u0000"` // It stands in for what Go's JSON cannot write.
	replacement, _ := json.Marshal(values[(e.place+e.other)%len(values)])
	var value any = json.RawMessage(marker)
	if action < len(awkwardJSON) {
		replacement = []byte(awkwardJSON[action])
	} else if action%2 == 0 {
		value = nil
	}
	setters[e.place%len(setters)](value)
	text, _ = json.Marshal(tree)
	return bytes.Replace(text, []byte(marker), replacement, 1)
}

// kerasSeeds make files of plain ops, of Keras 2 and of every layer case.
func kerasSeeds() []func(*testing.T) []byte {
	saved := func(t *testing.T, model *keras.Model) []byte {
		defer model.Close()
		path := filepath.Join(t.TempDir(), "model.keras")
		succeed(t, model.Save(t.Context(), path))
		return fixture.ReadFile(t, path)
	}
	plain := func(t *testing.T) []byte {
		model, _ := fixture.SeededModel(t, plainOpsModel)
		return saved(t, model)
	}
	compiled := func(t *testing.T) []byte {
		inner, err := keras.Sequential(keras.Input(2), &layers.Dense{Units: 1})
		succeed(t, err)
		model, err := keras.Sequential(keras.Input(2), inner)
		succeed(t, err)
		succeed(t, model.Compile(keras.CompileOptions{
			Optimizer: &optimizers.Adam{}, Loss: losses.Huber{}, Metrics: []metrics.Metric{&metrics.AUC{}},
		}))
		return saved(t, model)
	}
	ofKeras2 := func(version, config string) func(*testing.T) []byte {
		return func(t *testing.T) []byte {
			members := fixture.Unzip(t, compiled(t))
			members["config.json"], members["metadata.json"] = []byte(config), []byte(`{"keras_version":"`+version+`"}`)
			return fixture.Zip(t, members)
		}
	}
	seeds := []func(*testing.T) []byte{
		plain, compiled,
		func(t *testing.T) []byte {
			return fixture.ReadFile(t, filepath.Join(reference.Model(t, "keras_hand_keypoints"), "model.h5"))
		},
		ofKeras2("2.0.5", `{"class_name":"Sequential","config":[{"class_name":"Dense","config":{"units":2,"batch_input_shape":[null,3]}}]}`),
		ofKeras2("2.9.0", `{"class_name":"Model","config":{"input_layers":[["x",0,0]],"output_layers":[["y",0,0]],"layers":[
			{"class_name":"InputLayer","name":"x","config":{"batch_input_shape":[null,3]}},
			{"class_name":"TFOpLambda","name":"y","config":{"function":"math.multiply"},"inbound_nodes":[["x",0,0,{"y":2}]]}]}}`),
	}
	for _, c := range allLayerCases() {
		if !slices.ContainsFunc(c.In, hasMask) {
			seeds = append(seeds, func(t *testing.T) []byte {
				if c.Prepare != nil {
					c.Prepare(t, c.Layer)
				}
				return saved(t, layerModel(t, c, c.Layer))
			})
		}
	}
	return seeds
}

// FuzzKerasFile wants an error that names the file, or a model that can be saved and loaded again.
func FuzzKerasFile(f *testing.F) {
	seeds, files := kerasSeeds(), map[int][]byte{}
	for i := range seeds {
		if i < 5 || isFuzzing() {
			f.Add(uint16(i), []byte{0, 30, 4, 0})
		}
	}
	dir := f.TempDir()
	path, again := filepath.Join(dir, "model.keras"), filepath.Join(dir, "again.keras")
	f.Fuzz(func(t *testing.T, seed uint16, script []byte) {
		edits, ok := editsIn(script)
		i := int(seed) % len(seeds)
		if !ok || len(edits) == 0 {
			return
		}
		if files[i] == nil {
			files[i] = seeds[i](t)
		}
		succeed(t, os.WriteFile(path, editKerasFile(t, files[i], edits), 0o600))
		model, err := keras.Load(t.Context(), path)
		if err != nil {
			expectShortRefusal(t, err, path)
			return
		}
		defer model.Close()
		if model.Save(t.Context(), again) == nil {
			twin, err := keras.Load(t.Context(), again)
			succeed(t, err)
			succeed(t, twin.Close())
		}
	})
}

// expectShortRefusal wants one line that names the file, or the three that an unknown layer gets.
func expectShortRefusal(t *testing.T, err error, path string) {
	t.Helper()
	if strings.Contains(err.Error(), "unknown layer") {
		err = errors.New(strings.Replace(err.Error(), "\n", "; ", 2))
	}
	expect.OneLine(t, err, path)
}

func editKerasFile(t *testing.T, file []byte, edits []edit) []byte {
	if !bytes.HasPrefix(file, []byte("PK")) {
		for _, e := range edits {
			file = e.changeByte(file)
		}
		return file
	}
	members := fixture.Unzip(t, file)
	for _, e := range edits {
		if names := slices.Sorted(maps.Keys(members)); e.action < 240 {
			members["config.json"] = e.changeJSON(members["config.json"])
		} else if name := names[e.action%len(names)]; len(members[name]) > 0 {
			members[name] = e.changeByte(members[name])
		}
	}
	t.Logf("%.20000s", members["config.json"])
	return fixture.Zip(t, members)
}
