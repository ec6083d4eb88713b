package atomicfs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
)

// A form writes a target of one kind, calling midway before it finishes.
type form struct {
	write func(path, text string, midway func() error) error
	file  string // where in the target the text goes
}

var forms = map[string]form{
	"file": {write: func(path, text string, midway func() error) error {
		return WriteFile(path, func(w io.Writer) error {
			_, _ = io.WriteString(w, text) // WriteFile must notice a failure by itself.
			return midway()
		})
	}},
	"folder": {file: "data", write: func(path, text string, midway func() error) error {
		return WriteDir(path, func(dir string) error {
			return errors.Join(os.WriteFile(filepath.Join(dir, "data"), []byte(text), 0o666), midway())
		})
	}},
}

func carryOn() error { return nil }

var check = expect.NoError

func (f form) expect(t *testing.T, path, text string, entries int) {
	t.Helper()
	got, err := os.ReadFile(filepath.Join(path, f.file))
	if err != nil || string(got) != text {
		t.Errorf("the target holds %q, %v; want %q", got, err, text)
	}
	if all, _ := os.ReadDir(filepath.Dir(path)); len(all) != entries {
		t.Errorf("the parent holds %v; want %d entries", all, entries)
	}
}

// eachForm runs test on a target that holds "old", in parents that were missing.
func eachForm(t *testing.T, test func(t *testing.T, f form, path string)) {
	for name, f := range forms {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "a", "b", name)
			check(t, f.write(path, "old", carryOn))
			test(t, f, path)
		})
	}
}

func TestReplaceKeepsLinkAndPermissions(t *testing.T) {
	eachForm(t, func(t *testing.T, f form, path string) {
		link := filepath.Join(t.TempDir(), "link")
		check(t, os.Symlink(path, link))
		check(t, os.Chmod(path, 0o770))
		check(t, f.write(link, "new", carryOn))
		f.expect(t, path, "new", 1)
		info, err := os.Stat(path)
		check(t, err)
		if info.Mode().Perm() != 0o770 {
			t.Errorf("permissions became %v", info.Mode())
		}
	})
}

func TestFailureKeepsOld(t *testing.T) {
	eachForm(t, func(t *testing.T, f form, path string) {
		if err := f.write(path, "new", func() error { return io.ErrClosedPipe }); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("got %v", err)
		}
		for name, other := range forms {
			if other.file == f.file {
				continue
			}
			if err := other.write(path, "new", carryOn); err == nil || !strings.Contains(err.Error(), "expected a "+name) {
				t.Errorf("writing a %s over it: %v", name, err)
			}
		}
		if err := f.write("", "new", carryOn); err == nil {
			t.Error("an empty path was accepted")
		}
		f.expect(t, path, "old", 1)
	})
}

func TestConcurrentWritersNeverHideTheTarget(t *testing.T) {
	eachForm(t, func(t *testing.T, f form, path string) {
		var writers sync.WaitGroup
		for range 8 {
			writers.Go(func() {
				for range 10 {
					if err := f.write(path, "new", carryOn); err != nil {
						t.Error(err)
					}
					if _, err := os.Stat(path); err != nil {
						t.Error(err)
					}
				}
			})
		}
		writers.Wait()
		Clean(filepath.Dir(path))
		f.expect(t, path, "new", 1)
	})
}

// TestMain lets the test binary play a writer in trouble.
func TestMain(m *testing.M) {
	trouble, path, isChild := strings.Cut(os.Getenv("ATOMICFS_CHILD"), ":")
	if !isChild {
		os.Exit(m.Run())
	}
	midway := carryOn
	var err error
	switch trouble {
	case "stall":
		midway = func() error {
			fmt.Println("stalled")
			_, err := io.ReadAll(os.Stdin)
			return err
		}
	case "full":
		err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1, Max: 1})
	case "unprivileged":
		if os.Geteuid() == 0 {
			err = syscall.Setuid(65534)
		}
	}
	if err == nil {
		err = forms[filepath.Base(path)].write(path, "child", midway)
	}
	fmt.Println(err)
}

func child(t *testing.T, trouble, path string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), "ATOMICFS_CHILD="+trouble+":"+path)
	return cmd
}

func TestOnlyDeadWritersAreCleanedUp(t *testing.T) {
	eachForm(t, func(t *testing.T, f form, path string) {
		cmd := child(t, "stall", path)
		_, err := cmd.StdinPipe()
		check(t, err)
		out, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		check(t, err)
		f.expect(t, path, "old", 2)

		check(t, f.write(path, "beside", carryOn))
		f.expect(t, path, "beside", 2)

		check(t, cmd.Process.Kill())
		_ = cmd.Wait()
		check(t, f.write(path, "after", carryOn))
		f.expect(t, path, "after", 1)
	})
}

func TestNoRoomKeepsOld(t *testing.T) {
	eachForm(t, func(t *testing.T, f form, path string) {
		if out, _ := child(t, "full", path).Output(); !strings.Contains(string(out), syscall.EFBIG.Error()) {
			t.Errorf("got %q", out)
		}
		f.expect(t, path, "old", 1)
	})
}

func TestReadOnlyFolderKeepsOld(t *testing.T) {
	eachForm(t, func(t *testing.T, f form, path string) {
		parent := filepath.Dir(path)
		check(t, os.Chmod(filepath.Dir(t.TempDir()), 0o755))
		check(t, os.Chmod(parent, 0o555))
		if out, _ := child(t, "unprivileged", path).Output(); !strings.Contains(string(out), fs.ErrPermission.Error()) {
			t.Errorf("got %q", out)
		}
		check(t, os.Chmod(parent, 0o755))
		f.expect(t, path, "old", 1)
	})
}

func TestLockExcludesUntilClosed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "lock")
	first, err := Lock(t.Context(), path)
	check(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Lock(cancelled, path); !errors.Is(err, context.Canceled) {
		t.Errorf("locking twice: %v", err)
	}
	check(t, first.Close())
	second, err := Lock(t.Context(), path)
	check(t, err)
	check(t, second.Close())
}
