package reference

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// Run calls function(**args) of a Python script and stores what it returns in
// result, a pointer or nil. Args is a map, a struct or nil. An exception fails the
// test with its traceback.
func Run(t testing.TB, script, function string, args, result any) {
	t.Helper()
	store(t, execute(t, newRequest(t, script, function, args)), result)
}

// Call is [Run] for a function whose result depends on its arguments alone. If
// $TFGOPHER_TEST_CACHE names a folder, results are kept there.
func Call(t testing.TB, script, function string, args, result any) {
	t.Helper()
	cache := os.Getenv("TFGOPHER_TEST_CACHE")
	if cache == "" {
		Run(t, script, function, args, result)
		return
	}
	r := newRequest(t, script, function, args)
	entry := filepath.Join(cache, cacheKey(r))
	answer, err := os.ReadFile(entry)
	if err != nil || !json.Valid(answer) { // A half-written entry is not valid.
		answer = execute(t, r)
		expect.NoError(t, os.MkdirAll(cache, 0o755))
		expect.NoError(t, os.WriteFile(entry, answer, 0o644))
	}
	store(t, answer, result)
}

// Python returns the path of the reference's interpreter.
func Python(t testing.TB) string {
	t.Helper()
	python, err := findPython()
	expect.NoError(t, err)
	return python
}

// Model returns the folder of a published model under $TFGOPHER_TEST_MODELS, and
// skips the test if that is not set.
func Model(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("TFGOPHER_TEST_MODELS")
	if root == "" {
		t.Skipf("needs the published model %q; set TFGOPHER_TEST_MODELS to the folder that holds it", name)
	}
	dir := filepath.Join(root, name)
	_, err := os.Stat(dir)
	expect.NoError(t, err)
	return dir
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
	return request{Dir: dir, Script: script, Function: function, Args: encoded}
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

var importLine = regexp.MustCompile(`(?m)^\s*(?:import|from) (\w+)`)

// cacheKey covers the request, the script, and the neighbours that it imports.
func cacheKey(r request) string {
	hash := sha256.New()
	text, _ := os.ReadFile(r.Script) // Python reports a missing script.
	_, _ = fmt.Fprintln(hash, driver, string(text), r.Function, string(r.Args))
	for _, match := range importLine.FindAllSubmatch(text, -1) {
		neighbour, _ := os.ReadFile(filepath.Join(filepath.Dir(r.Script), string(match[1])+".py"))
		hash.Write(neighbour)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
