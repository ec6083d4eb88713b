package reference

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// Call calls function(**args) of a Python script and stores what it returns in
// result, a pointer or nil. Args is a map, a struct or nil. An exception fails the
// test with its traceback.
//
// The answer is cached. The function may depend on its arguments and on the
// folders of the absolute paths among them, and may write in those folders.
func Call(t testing.TB, script, function string, args, result any) {
	t.Helper()
	store(t, cachedAnswer(t, newRequest(t, script, function, args)), result)
}

// Run is [Call] without the cache, for a function that depends on more, such as a server.
func Run(t testing.TB, script, function string, args, result any) {
	t.Helper()
	r := newRequest(t, script, function, args)
	_, _ = scriptSources(r.Script) // so that go test knows its own cached result to depend on them
	store(t, execute(t, r), result)
}

// Python returns the path of the reference's interpreter.
func Python(t testing.TB) string {
	t.Helper()
	python, err := findPython()
	expect.NoError(t, err)
	return python
}

// Model returns the folder of a published model under $TFGOPHER_TEST_MODELS, and
// skips the test if that is not set. Where it is set, a missing model fails the test.
func Model(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("TFGOPHER_TEST_MODELS")
	if root == "" {
		t.Skip("it needs published models, and TFGOPHER_TEST_MODELS names no folder of them")
	}
	dir := filepath.Join(root, name)
	_, err := os.Stat(dir)
	expect.NoError(t, err)
	return dir
}

// Cases returns a folder of inputs that once failed, under the same rules as [Model].
// It lies in "cases", beside the folder of published models.
func Cases(t testing.TB, name string) string {
	t.Helper()
	return Model(t, filepath.Join("..", "cases", name))
}

// MayDownload skips a test that needs a model from the hub, unless $TFGOPHER_TEST_MODELS asks for published models.
func MayDownload(t testing.TB) {
	t.Helper()
	Model(t, ".")
}

// Full reports whether TFGOPHER_TEST_FULL=1 asks for tests at their full size.
func Full() bool { return os.Getenv("TFGOPHER_TEST_FULL") == "1" }

func newRequest(t testing.TB, script, function string, args any) request {
	t.Helper()
	dir, err := os.Getwd()
	expect.NoError(t, err)
	if !filepath.IsAbs(script) {
		script = filepath.Join(startDir, script)
	}
	plain, err := toWire(reflect.ValueOf(args))
	if err != nil {
		t.Fatalf("arguments of %s: %v", function, err)
	}
	encoded, err := json.Marshal(plain)
	expect.NoError(t, err)
	return request{Dir: dir, Script: script, Function: function, Args: encoded, paths: absolutePaths(plain)}
}

func execute(t testing.TB, r request) json.RawMessage {
	t.Helper()
	answer, printed, err := ask(r)
	if printed != "" {
		t.Logf("Python printed:\n%s", printed)
	}
	if err != nil {
		t.Fatalf("%s in %s: %v", r.Function, filepath.Base(r.Script), err)
	}
	return answer
}

func store(t testing.TB, answer json.RawMessage, result any) {
	t.Helper()
	if result == nil {
		return
	}
	if err := fromWire(answer, reflect.ValueOf(result).Elem()); err != nil {
		t.Fatalf("storing Python's result in %T: %v", result, err)
	}
}
