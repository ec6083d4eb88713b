package requestlog_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/requestlog"
	"github.com/tfgopher/tfgopher/tf"
)

var check = servingtest.Check

// read returns the names and the rows of a log.
func read(t *testing.T, path string, o requestlog.Options) (string, error) {
	requests, err := requestlog.Dataset(path, o)
	if err != nil {
		return "", err
	}
	text := fmt.Sprint(requests.Names())
	for row, err := range requests.Unbatch().All(t.Context()) {
		if err != nil {
			return "", err
		}
		for _, tensor := range row {
			value, err := host.Read(tensor)
			check(t, err)
			text += fmt.Sprint(" ", value.Float(0))
		}
	}
	return text, nil
}

func export(t *testing.T, dir string, shape ...int) {
	check(t, servingtest.Export(t.Context(), dir, tf.Float32, shape, map[string]servingtest.Body{
		"serving_default": func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Mul(2) },
		"negate":          func(_ *tf.Scope, x *tf.Tensor) *tf.Tensor { return x.Neg() },
	}))
}

func TestALogIsADatasetAndAWarmup(t *testing.T) {
	base, logs := t.TempDir(), filepath.Join(t.TempDir(), "logs")
	export(t, filepath.Join(base, "1"), tf.Unknown)
	config, options := serving.ModelConfig{Name: "../m", Path: base}, serving.Options{RequestLog: &serving.RequestLog{Dir: logs, Share: 1}}
	m := servingtest.NewManager(t, options, config)
	for _, body := range []string{`{"instances": [1, 2]}`, `{"instances": ["bad"]}`, `{"inputs": [3]}`, `{"inputs": [4], "signature_name": "negate"}`} {
		serving.NewHandler(m).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("POST", "/v1/models/..%2Fm:predict", strings.NewReader(body)))
	}
	check(t, m.Close())
	dir := filepath.Join(logs, "..%2Fm")
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	if check(t, err); len(files) != 1 {
		t.Fatalf("the files are %q", files)
	}
	records, err := os.ReadFile(files[0])
	check(t, err)

	// The first new version can answer the records, and the second cannot answer the last.
	for version, shape := range map[string][]int{"2": {tf.Unknown}, "3": {tf.Unknown, 5}} {
		export(t, filepath.Join(base, version), shape...)
		check(t, os.MkdirAll(filepath.Join(base, version, "assets.extra"), 0o700))
		check(t, os.WriteFile(filepath.Join(base, version, "assets.extra", "tf_serving_warmup_requests"), records, 0o600))
	}
	m = servingtest.NewManager(t, options)
	expect.Error(t, m.Configure(t.Context(), config), "tf_serving_warmup_requests, record 3")
	if statuses, err := m.Status(serving.Target{Model: config.Name, Version: new(int64(2))}); err != nil || statuses[0].State != serving.Available {
		t.Errorf("the version that can answer is %v, %v", statuses, err)
	}
	check(t, m.Close())

	for _, c := range []struct {
		path string
		o    requestlog.Options
		want string
	}{
		{dir, requestlog.Options{Signature: "serving_default"}, "[x y] 1 2 2 4 3 6"},
		{files[0], requestlog.Options{Signature: "negate", Names: []string{"y", "x"}}, "[y x] -4 4"},
		{dir, requestlog.Options{}, `of the signature "negate", but the first`},
		{dir, requestlog.Options{Names: []string{"z"}}, "no request that fits"},
		{logs, requestlog.Options{}, "a folder for each model"},
	} {
		if got, err := read(t, c.path, c.o); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}

	// A server is writing the last record, or was killed while it did.
	check(t, os.WriteFile(files[0], records[:len(records)-9], 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "20000101T000000.000000000Z-00000000.tfrecord"), nil, 0o600))
	if got, err := read(t, dir, requestlog.Options{}); got != "[x y] 1 2 2 4 3 6" {
		t.Errorf("a log that is being written gives %q, %v", got, err)
	}
	expect.Error(t, expect.ErrorOf(read(t, files[0], requestlog.Options{})), "cut short")
}
