package pool

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// proportionalBytes counts a page once, however often the process maps it.
func proportionalBytes(t *testing.T) int {
	debug.FreeOSMemory()
	text, err := os.ReadFile("/proc/self/smaps_rollup")
	expect.NoError(t, err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`Pss: +(\d+)`).FindSubmatch(text)[1]))
	expect.NoError(t, err)
	return kibibytes << 10
}

func entriesOf(t *testing.T, dir string) int {
	entries, err := os.ReadDir(dir)
	expect.NoError(t, err)
	return len(entries)
}

func TestInstancesShareTheWeightsAndLeaveNothing(t *testing.T) {
	const width, layers = 1024, 9
	const weights = 4 * width * width * layers
	open(t, reversals(4, 1), Options{}).Close()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	files := entriesOf(t, "/proc/self/fd")
	p := open(t, reversals(width, layers), Options{})
	expect.NoError(t, checkReversal(t.Context(), p, 1, width))
	before := proportionalBytes(t)
	for rows := 2; rows <= 8; rows++ {
		expect.NoError(t, checkReversal(t.Context(), p, rows, width))
	}
	if grown := proportionalBytes(t) - before; grown > weights/2 || len(p.idle.instances) < 8 {
		t.Errorf("%d instances take %d bytes more than one, for %d of weights", len(p.idle.instances), grown, weights)
	}
	if n := entriesOf(t, temporary); n > 0 {
		t.Errorf("%d temporary files have names", n)
	}
	p.Close()
	maps, err := os.ReadFile("/proc/self/maps")
	expect.NoError(t, err)
	if mapped, opened := bytes.Count(maps, []byte("tfgopher-litert")), entriesOf(t, "/proc/self/fd")-files; mapped != 0 || opened != 0 {
		t.Errorf("%d mappings and %d open files are left", mapped, opened)
	}
}

func TestNoTemporaryFolderIsNeeded(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	expect.NoError(t, checkReversal(t.Context(), open(t, reversals(4, 1), Options{}), 2, 4))
}

func TestNothingIsLogged(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run=TestFailuresAreErrors|TestNoTemporary").CombinedOutput()
	if err != nil || !regexp.MustCompile(`^PASS\n`).Match(out) {
		t.Errorf("%v: %s", err, out)
	}
}
