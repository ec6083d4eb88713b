package process

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/killtest"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/tf"
)

// doomedWriterVariable tells a child process the folder in which to write until it is killed.
const doomedWriterVariable = "TFGOPHER_TEST_DOOMED_WRITER"

// An editions writes numbered editions of a model, in which every weight is that number.
type editions struct {
	fixture.Store
	model *keras.Model
	path  string
}

// editionsIn gives each store a model, and a folder of its own under root.
func editionsIn(t *testing.T, root string) (all []editions) {
	for _, s := range append(slices.Clone(fixture.ModelStores), fixture.BackupStore) {
		model, err := keras.Sequential(keras.Input(256), &layers.Dense{Units: 256}, &layers.Dense{Units: 64})
		succeed(t, err)
		all = append(all, editions{s, model, filepath.Join(root, s.Name+".d", s.Name)})
	}
	return all
}

func (e editions) become(edition int) error {
	for _, v := range layers.BaseOf(e.model).Variables() {
		if err := v.Assign(nil, tf.Fill([]int(v.Shape()), edition, tf.Float32)); err != nil {
			return err
		}
	}
	return nil
}

func (e editions) publish(t *testing.T, edition int) error {
	if err := e.become(edition); err != nil {
		return err
	}
	return e.Write(e.model, t.Context(), e.path)
}

// onDisk returns the edition that is stored, and fails unless it is whole.
func (e editions) onDisk(t *testing.T) int {
	t.Helper()
	succeed(t, e.become(-1))
	succeed(t, e.Read(e.model, t.Context(), e.path))
	weights := fixture.Weights(t, e.model)
	edition, err := tf.Value[float32](weights[0].Max())
	succeed(t, err)
	for _, weight := range weights {
		succeed(t, allAre(weight, edition))
	}
	return int(edition)
}

func (e editions) leftovers(t *testing.T) int {
	entries, err := os.ReadDir(filepath.Dir(e.path))
	succeed(t, err)
	return len(entries) - 1
}

// Each kill interrupts a writer of every format.
func TestKilledWritersLeaveTheOldOrTheNewWhole(t *testing.T) {
	if root := os.Getenv(doomedWriterVariable); root != "" {
		writeUntilKilled(t, root)
	}
	kills, interrupted, root := killtest.Count(t), map[string]int{}, t.TempDir()
	all := editionsIn(t, root)
	for range kills {
		finished := killWriters(t, root, len(all))
		for _, e := range all {
			if got, last := e.onDisk(t), finished[e.Name]; got != last && got != last+1 {
				t.Fatalf("%s holds edition %d, and %d was the last to be finished", e.Name, got, last)
			}
			interrupted[e.Name] += min(e.leftovers(t), 1)
			if succeed(t, e.publish(t, 0)); e.leftovers(t) > 0 {
				t.Fatalf("the next write of %s did not clean up", e.Name)
			}
		}
	}
	for _, e := range all {
		killtest.WantWithinWrites(t, e.Name, interrupted[e.Name], kills)
	}
}

func writeUntilKilled(t *testing.T, root string) {
	for _, e := range editionsIn(t, root) {
		go func() {
			for edition := 1; ; edition++ {
				if err := e.publish(t, edition); err != nil {
					panic(err)
				}
				fmt.Println(e.Name, edition) // SIGPIPE ends this if the parent dies first.
			}
		}()
	}
	select {}
}

// killWriters returns the last edition that each writer reported before its death.
func killWriters(t *testing.T, root string, writers int) map[string]int {
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env, child.Stderr = append(os.Environ(), doomedWriterVariable+"="+root), os.Stderr
	stdout, err := child.StdoutPipe()
	succeed(t, err)
	succeed(t, child.Start())
	finished, doomed := map[string]int{}, false
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		var name string
		var edition int
		if _, err := fmt.Sscan(lines.Text(), &name, &edition); err != nil {
			t.Fatalf("the child said %q", lines.Text())
		}
		if finished[name] = edition; len(finished) == writers && !doomed {
			doomed = true
			time.AfterFunc(rand.N(50*time.Millisecond), func() { _ = child.Process.Kill() })
		}
	}
	if err := child.Wait(); !doomed || child.ProcessState.Exited() {
		t.Fatalf("the child ended by itself: %v", err)
	}
	return finished
}

func TestAWriteThatTheDiskRefusesKeepsTheOldFile(t *testing.T) {
	if _, here := subprocess.Rerun(t, func() []string { return nil }); !here {
		return
	}
	root := t.TempDir()
	succeed(t, os.Chmod(filepath.Dir(root), 0o755))
	signal.Ignore(syscall.SIGXFSZ)
	for _, e := range editionsIn(t, root) {
		succeed(t, e.publish(t, 1))
		refused := func(cause string, err error) {
			t.Helper()
			if err == nil || !strings.Contains(strings.ToLower(err.Error()), cause) || !strings.Contains(err.Error(), e.path) {
				t.Errorf("%s: want an error with the path and %q, got %v", e.Name, cause, err)
			}
			if e.onDisk(t) != 1 || e.leftovers(t) > 0 {
				t.Errorf("%s: %q changed the folder", e.Name, cause)
			}
		}
		for _, room := range []uint64{0, 100, 2000} {
			refused("too large", withLimit(t, syscall.RLIMIT_FSIZE, room, func() error { return e.publish(t, 2) }))
		}
		refused("permission denied", whileReadOnly(t, filepath.Dir(e.path), func() error { return e.publish(t, 2) }))
	}
}

func withLimit(t *testing.T, resource int, limit uint64, call func() error) error {
	var former syscall.Rlimit
	succeed(t, syscall.Getrlimit(resource, &former))
	succeed(t, syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: former.Max}))
	defer func() { succeed(t, syscall.Setrlimit(resource, &former)) }()
	return call()
}

func whileReadOnly(t *testing.T, dir string, call func() error) error {
	succeed(t, os.Chmod(dir, 0o555))
	defer func() { succeed(t, os.Chmod(dir, 0o755)) }()
	if os.Geteuid() == 0 { // Permissions do not bind root.
		const nobody = 65534
		succeed(t, syscall.Seteuid(nobody))
		defer func() { succeed(t, syscall.Seteuid(0)) }()
	}
	return call()
}
