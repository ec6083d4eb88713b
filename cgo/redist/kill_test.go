package redist

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/killtest"
)

const victimEnv = "REDIST_TEST_VICTIM"

// TestMain lets the test binary install archives in turn until it is killed.
func TestMain(m *testing.M) {
	archives := filepath.SplitList(os.Getenv(victimEnv))
	if len(archives) == 0 {
		os.Exit(m.Run())
	}
	fmt.Println("started")
	for i := range 1000 {
		if _, err := Install(context.Background(), InstallOptions{From: archives[i%len(archives)]}); err != nil {
			log.Fatal(err)
		}
	}
}

func TestKilledInstallLeavesOldOrNew(t *testing.T) {
	kills := killtest.Count(t)
	dir := emptyCache(t)
	contents := map[string]string{"a.tar.gz": strings.Repeat("a", 1<<20), "b.tar.gz": strings.Repeat("b", 1<<20)}
	a := write(t, t.TempDir(), "a.tar.gz", cArchive(t, contents["a.tar.gz"]))
	b := write(t, t.TempDir(), "b.tar.gz", cArchive(t, contents["b.tar.gz"]))

	random := rand.New(rand.NewPCG(1, 2))
	midway := 0
	for i := range kills {
		if i%2 == 0 { // Half of the victims start with nothing installed.
			check(t, os.RemoveAll(dir))
		}
		victim := exec.CommandContext(t.Context(), os.Args[0])
		victim.Env = append(os.Environ(), victimEnv+"="+b+string(filepath.ListSeparator)+a)
		victim.Stderr = os.Stderr
		out, err := victim.StdoutPipe()
		check(t, err)
		check(t, victim.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		check(t, err)
		time.Sleep(time.Duration(random.Int64N(int64(40 * time.Millisecond))))
		check(t, victim.Process.Kill())
		wantError(t, victim.Wait(), "killed")

		if _, err := os.Stat(dir); err == nil || i%2 == 1 {
			lib, err := Locate()
			check(t, err)
			wantLibrary(t, contents[lib.Source])
		}
		if left, _ := filepath.Glob(filepath.Join(filepath.Dir(dir), ".*")); len(left) > 0 {
			midway++
		}
		check(t, installFrom(t, a))
		wantLibrary(t, contents["a.tar.gz"])
		wantNoLeftovers(t, dir)
	}
	killtest.WantWithinWrites(t, "install", midway, kills)
}
