package serving_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

var (
	check      = servingtest.Check
	newManager = servingtest.NewManager
	latest     = serving.Target{Model: "m"}
)

const dataFile = "variables/variables.data-00000-of-00001"

// addVersions exports versions that multiply by their number.
func addVersions(t testing.TB, base string, numbers ...int) string {
	t.Helper()
	for _, n := range numbers {
		check(t, servingtest.Scale(float32(n), 1)(t.Context(), filepath.Join(base, fmt.Sprint(n))))
	}
	return base
}

func predict(ctx context.Context, m *serving.Manager, target serving.Target, signature string, x *tf.Tensor) ([]float32, error) {
	defer x.Close()
	outputs, err := m.Predict(ctx, target, signature, tf.Named{"x": x})
	if err != nil {
		return nil, err
	}
	defer host.Close(outputs)
	return tf.Values[float32](outputs["y"])
}

func wantFactor(t *testing.T, m *serving.Manager, target serving.Target, want float32) {
	t.Helper()
	if got, err := predict(t.Context(), m, target, "", tf.FromSlice([]float32{1})); err != nil || got[0] != want {
		t.Fatalf("the model multiplies by %v, %v; want %v", got, err, want)
	}
}

func wantStates(t *testing.T, m *serving.Manager, want string) {
	t.Helper()
	statuses, err := m.Status(latest)
	check(t, err)
	var states []string
	for _, s := range statuses {
		state := s.State.String()
		if s.Err != nil {
			state = "failed"
		}
		states = append(states, fmt.Sprint(s.Version, ":", state))
	}
	if got := strings.Join(states, " "); got != want {
		t.Fatalf("the states are %s, want %s", got, want)
	}
}

var wantError = expect.Error

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func TestHalfCopiedVersionIsTriedAgain(t *testing.T) {
	base := addVersions(t, t.TempDir(), 1, 2)
	data := filepath.Join(base, "2", dataFile)
	whole, err := os.ReadFile(data)
	check(t, err)
	check(t, os.WriteFile(data, whole[:2], 0o644))
	m := newManager(t, serving.Options{})
	wantError(t, m.Configure(t.Context(), serving.ModelConfig{Name: "m", Path: base}), "version 2")
	wantFactor(t, m, latest, 1)
	wantStates(t, m, "2:failed 1:AVAILABLE")

	check(t, os.WriteFile(data, whole, 0o644))
	check(t, m.Refresh(t.Context()))
	wantFactor(t, m, latest, 2)
	wantStates(t, m, "2:AVAILABLE 1:END")
}

func TestLastGoodVersionOutlivesItsFolder(t *testing.T) {
	base := addVersions(t, t.TempDir(), 1, 2)
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: base})
	check(t, os.RemoveAll(filepath.Join(base, "2")))
	check(t, m.Refresh(t.Context()))
	wantFactor(t, m, latest, 1) // Deleting a version goes back to the one before.

	check(t, os.RemoveAll(filepath.Join(base, "1")))
	check(t, m.Refresh(t.Context()))
	wantFactor(t, m, latest, 1)
	check(t, os.Mkdir(filepath.Join(base, "3"), 0o755))
	wantError(t, m.Refresh(t.Context()), "version 3")
	wantFactor(t, m, latest, 1)
	check(t, os.RemoveAll(base))
	wantError(t, m.Refresh(t.Context()), base)
	wantFactor(t, m, latest, 1)
}

func TestPollingFindsVersions(t *testing.T) {
	base := t.TempDir()
	m := newManager(t, serving.Options{PollInterval: 5 * time.Millisecond}, serving.ModelConfig{Name: "m", Path: base})
	wantError(t, m.Ready(), "no version yet")
	addVersions(t, base, 7)
	eventually(t, "a version", func() bool { return m.Ready() == nil })
	wantFactor(t, m, latest, 7)
}

func TestPoliciesAndLabels(t *testing.T) {
	config := serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1, 2, 10), Policy: serving.Policy{Latest: 2}}
	config.Labels = map[string]int64{"stable": 2}
	m, stable := newManager(t, serving.Options{}, config), serving.Target{Model: "m", Label: "stable"}
	wantStates(t, m, "10:AVAILABLE 2:AVAILABLE")
	wantFactor(t, m, latest, 10)
	wantFactor(t, m, stable, 2)

	config.Policy, config.Labels["stable"] = serving.Policy{Specific: []int64{1, 3}}, 3
	wantError(t, m.Configure(t.Context(), config), "no version 3")
	wantFactor(t, m, stable, 2)
	addVersions(t, config.Path, 3)
	check(t, m.Refresh(t.Context()))
	wantStates(t, m, "10:END 3:AVAILABLE 2:END 1:AVAILABLE")
	wantFactor(t, m, stable, 3)
	wantFactor(t, m, serving.Target{Model: "m", Version: new(int64(1))}, 1)

	config.Policy = serving.Policy{All: true}
	check(t, m.Configure(t.Context(), config))
	wantStates(t, m, "10:AVAILABLE 3:AVAILABLE 2:AVAILABLE 1:AVAILABLE")
}

func TestConfigureMovesAndRemovesModels(t *testing.T) {
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1)})
	single := filepath.Join(addVersions(t, t.TempDir(), 5), "5")
	check(t, m.Configure(t.Context(), serving.ModelConfig{Name: "m", Path: single}))
	wantStates(t, m, "1:AVAILABLE")
	wantFactor(t, m, latest, 5)

	for part, bad := range map[string][]serving.ModelConfig{
		"two models":  {{Name: "a"}, {Name: "a"}},
		"empty":       {{}},
		"mount":       {{Name: "a", Path: "gs://bucket/a"}},
		"just one of": {{Name: "a", Policy: serving.Policy{All: true, Latest: 2}}},
	} {
		wantError(t, m.Configure(t.Context(), bad...), part)
		wantFactor(t, m, latest, 5)
	}
	check(t, m.Configure(t.Context()))
	if _, err := m.Status(latest); !errors.Is(err, tf.NotFound) {
		t.Errorf("a removed model has the status %v", err)
	}
}

func TestFileSystemThenPublish(t *testing.T) {
	disk, memory := os.DirFS(addVersions(t, t.TempDir(), 4)), fstest.MapFS{}
	check(t, fs.WalkDir(disk, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			file := &fstest.MapFile{}
			file.Data, err = fs.ReadFile(disk, name)
			memory["models/"+name] = file
		}
		return err
	}))
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", FS: memory, Path: "models"})
	wantFactor(t, m, latest, 4)
	for want := int64(5); want <= 6; want++ {
		number, err := m.Publish(t.Context(), "m", servingtest.Scale(float32(10*want), 1))
		if check(t, err); number != want {
			t.Fatalf("published version %d, want %d", number, want)
		}
		check(t, m.Refresh(t.Context()))
		wantFactor(t, m, latest, float32(10*want))
	}
	_, err := m.Publish(t.Context(), "m", func(context.Context, string) error { return nil })
	wantError(t, err, "publishing")
	wantStates(t, m, "7:failed 6:AVAILABLE 5:END 4:END")
	check(t, m.Close())
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%v is left behind", left)
	}
}

func TestSignatureIsNotDroppedByAccident(t *testing.T) {
	config := serving.ModelConfig{Name: "m", Path: addVersions(t, t.TempDir(), 1)}
	m := newManager(t, serving.Options{}, config)
	check(t, servingtest.Export(t.Context(), filepath.Join(config.Path, "2"), tf.Float32, nil,
		map[string]servingtest.Body{"other": func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Neg() }}))
	wantError(t, m.Refresh(t.Context()), "lacks the signature")
	wantStates(t, m, "2:failed 1:AVAILABLE")
	config.Policy.Specific = []int64{2}
	check(t, m.Configure(t.Context(), config))
	wantStates(t, m, "2:AVAILABLE 1:END")
}

func TestWarmupRunsBeforeTheSwap(t *testing.T) {
	calls, err := tf.NewVariable(tf.Scalar[float32](0), tf.VariableOptions{})
	check(t, err)
	base := t.TempDir()
	export := func(version, input string) {
		dir := filepath.Join(base, version)
		check(t, servingtest.Export(t.Context(), dir, tf.Float32, nil, map[string]servingtest.Body{
			saving.DefaultSignature: func(s *tf.Scope, x *tf.Tensor) *tf.Tensor {
				check(t, calls.AssignAdd(s, x.Sum()))
				return calls.Read(s)
			},
		}))
		var log servingpb.PredictionLog
		check(t, prototext.Unmarshal(fmt.Appendf(nil, `predict_log { request { inputs { key: %q
			value { dtype: DT_FLOAT tensor_shape { dim { size: 10 } } float_val: 2 } } } }`, input), &log))
		record, err := proto.Marshal(&log)
		var file bytes.Buffer
		check(t, errors.Join(err, tfrecord.Write(&file, record), tfrecord.Write(&file, record)))
		check(t, os.CopyFS(dir, fstest.MapFS{"assets.extra/tf_serving_warmup_requests": {Data: file.Bytes()}}))
	}
	export("1", "x")
	config := serving.ModelConfig{Name: "m", Path: base}
	wantFactor(t, newManager(t, serving.Options{NoWarmup: true}, config), latest, 1)
	m := newManager(t, serving.Options{}, config)
	wantFactor(t, m, latest, 41)
	export("2", "wrong")
	wantError(t, m.Refresh(t.Context()), "tf_serving_warmup_requests, record 1")
	wantFactor(t, m, latest, 42)
}

// hold starts a request that waits for release, and then reports what it computed.
func hold(t *testing.T, m *serving.Manager) (release func() error) {
	started, proceed, result := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		result <- m.Use(t.Context(), latest, func(ctx context.Context, v *serving.Version) error {
			close(started)
			<-proceed
			_, err := v.Predict(ctx, "", tf.Named{"x": tf.FromSlice([]float32{1})})
			return err
		})
	}()
	<-started
	return func() error { close(proceed); return <-result }
}

func TestRunningRequestsOutlastSwapAndClose(t *testing.T) {
	base := addVersions(t, t.TempDir(), 1)
	m := newManager(t, serving.Options{}, serving.ModelConfig{Name: "m", Path: base})
	addVersions(t, base, 2)
	for version, end := range []func() error{func() error { return m.Refresh(t.Context()) }, m.Close} {
		release, ended := hold(t, m), make(chan error)
		go func() { ended <- end() }()
		eventually(t, "new requests to go elsewhere", func() bool {
			_, err := predict(t.Context(), m, serving.Target{Model: "m", Version: new(int64(version + 1))}, "", tf.FromSlice([]float32{1}))
			return err != nil
		})
		check(t, errors.Join(release(), <-ended))
	}
	if _, err := m.Predict(t.Context(), latest, "", nil); !errors.Is(err, tf.Unavailable) || m.Ready() == nil {
		t.Errorf("a closed manager answers %v", err)
	}
}

func TestParseConfig(t *testing.T) {
	got, err := serving.ParseConfig([]byte(`model_config_list {
		config { name: 'a' base_path: '/a' model_platform: "tensorflow"
			model_version_policy { specific { versions: 1 versions: 2 } } version_labels { key: "new" value: 2 } },
		config { name: "b", base_path: "/b", model_version_policy: { all: {} } }
		config { name: "c" base_path: "/c" model_version_policy { latest { num_versions: 3 } } } }`))
	if want := "[{a /a <nil> {0 false [1 2]} map[new:2]} {b /b <nil> {0 true []} map[]} {c /c <nil> {3 false []} map[]}]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
	for text, part := range map[string]string{
		``:              "no model_config_list",
		`{"models": 1}`: "not a ModelServerConfig",
		`model_config_list { config { name: "a" } }`:                                  "base_path",
		`model_config_list { config { name: "a" base_path: "a" logging_config {} } }`: "logging_config",
	} {
		_, err := serving.ParseConfig([]byte(text))
		wantError(t, err, part)
	}
}
