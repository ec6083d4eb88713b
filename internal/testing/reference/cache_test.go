package reference

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// Each function returns a random token, which tells a new answer from a cached one.
const tokenScript = `
import os, uuid
import middle

def token(**_):
    return uuid.uuid4().hex

def double(source, target):
    os.makedirs(os.path.join(target, "empty"))
    with open(os.path.join(target, "doubled"), "w") as file:
        file.write(open(source).read() * 2)
    return [token(), file.name]

def sign(path):
    with open(path, "w") as file:
        file.write(path)
    return token()

def remove(path):
    os.remove(path)
    return token()

def exists(path):
    return os.path.exists(path)
`

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// withEmptyCache returns the path of a copy of tokenScript.
func withEmptyCache(t *testing.T) string {
	usual := cacheDir
	cacheDir = t.TempDir()
	t.Cleanup(func() { cacheDir = usual })
	dir := t.TempDir()
	writeFile(t, dir, "middle.py", "import os, inner")
	writeFile(t, dir, "inner.py", "")
	return writeFile(t, dir, "tokens.py", tokenScript)
}

// workFolder has a new path and the same last name each time, as a test's folder has in each run.
func workFolder(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "work")
	expect.NoError(t, os.Mkdir(dir, 0o777))
	return dir
}

func TestAnAnswerIsReusedUntilItsInputsChange(t *testing.T) {
	script := withEmptyCache(t)
	dir, args := filepath.Dir(script), map[string]any{"n": 1}
	token := func() (s string) {
		Call(t, script, "token", args, &s)
		return s
	}
	last := token()
	for what, change := range map[string]func(){
		"argument":           func() { args["n"] = 2 },
		"script":             func() { writeFile(t, dir, "tokens.py", tokenScript+"#") },
		"import's import":    func() { writeFile(t, dir, "inner.py", "#") },
		"state of the entry": func() { truncateEntries(t) },
	} {
		if token() != last {
			t.Error("the same call was not cached")
		}
		change()
		previous := last
		if last = token(); last == previous {
			t.Errorf("another %s gives the old answer", what)
		}
	}
	writeFile(t, dir, "inner.py", "__file__")
	if first := token(); token() == first {
		t.Error("a script that may read its neighbours was cached")
	}
}

func truncateEntries(t *testing.T) {
	entries, _ := filepath.Glob(filepath.Join(cacheDir, "*"))
	for _, path := range entries {
		expect.NoError(t, os.Truncate(path, 70))
	}
}

func TestFilesAreKeyedByContentAndRestored(t *testing.T) {
	script := withEmptyCache(t)
	double := func(text string) (token string) {
		dir := workFolder(t)
		target := filepath.Join(dir, "out")
		var got []string
		Call(t, script, "double", map[string]string{"source": writeFile(t, dir, "in", text), "target": target}, &got)
		if content, err := os.ReadFile(got[1]); string(content) != text+text || got[1] != filepath.Join(target, "doubled") {
			t.Errorf("%s holds %q: %v", got[1], content, err)
		}
		expect.NoError(t, expect.ErrorOf(os.Stat(filepath.Join(target, "empty"))))
		return got[0]
	}
	if first := double("a"); double("a") != first || double("b") == first {
		t.Error("want one answer for each content")
	}
}

func TestWhatCannotBeReplayedIsNotCached(t *testing.T) {
	script := withEmptyCache(t)
	for _, function := range []string{"sign", "remove"} {
		var tokens [2]string
		for i := range tokens {
			Call(t, script, function, map[string]string{"path": writeFile(t, workFolder(t), "file", "")}, &tokens[i])
		}
		if tokens[0] == tokens[1] {
			t.Errorf("%s was cached", function)
		}
	}
	var found bool
	if Call(t, script, "exists", map[string]string{"path": "testdata"}, &found); found {
		t.Error("a relative path, whose content is not in the key, can be read")
	}
}

func TestTheKeyCoversTheInstallation(t *testing.T) {
	packages := t.TempDir()
	describeWith := func(variables ...string) string {
		text, err := describe(Python(t), append(variables, "PYTHONPATH="+packages, "KERAS_HOME="+packages))
		expect.NoError(t, err)
		return text
	}
	plain := describeWith()
	if !strings.Contains(plain, "keras-3.") || describeWith("EDITOR=ed") != plain || describeWith("TF_ENABLE_ONEDNN_OPTS=0") == plain {
		t.Errorf("want Keras's version and only the variables that matter in %s", plain)
	}
	for _, name := range []string{"extra-1.0.dist-info", "keras.json"} {
		before := describeWith()
		if writeFile(t, packages, name, "{}"); describeWith() == before {
			t.Errorf("%s is not in the key", name)
		}
	}
	_, err := describe(filepath.Join(packages, "python"), nil)
	expect.Error(t, err, "starting the Python reference")
}

func TestTrimmingKeepsTheLatestEntries(t *testing.T) {
	withEmptyCache(t)
	names := []string{strings.Repeat("a", 64), strings.Repeat("b", 64), "notes.txt"}
	for age, name := range names {
		path := writeFile(t, cacheDir, name, strings.Repeat(" ", 1<<20))
		expect.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	trimCache(1 << 20)
	if left, _ := os.ReadDir(cacheDir); len(left) != 2 || left[0].Name() != names[0] || left[1].Name() != names[2] {
		t.Errorf("left are %v", left)
	}
}
