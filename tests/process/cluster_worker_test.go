package process

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/callbacks"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/distribute"
)

const workerPlanEnv = "TFGOPHER_TEST_WORKER"

// A workerPlan is what one process of a test's cluster does.
type workerPlan struct {
	Jobs       []string // keys of clusterJobs, fitted in turn
	Seed       int64
	Devices    []string
	Timeouts   distribute.Options
	Backup     string // a folder for backups
	Files      string // a folder for what callbacks write
	Epochs     int
	Signal     syscall.Signal // sent to itself after step 3 of the second epoch
	FailAtStep bool           // a callback fails there instead, and the process lives on
	WaitAtStep bool           // a callback never returns there
}

// A workerReport is what came of it.
type workerReport struct {
	Fits      map[string]fitOutcome
	Error     string
	Lost      bool // whether the error is tf.Unavailable
	Steps     int
	Listening []string
}

type fitOutcome struct {
	Weights [][]float32
	Logs    []map[string]float64
}

// TestClusterWorker is the program of the processes that startCluster starts.
func TestClusterWorker(t *testing.T) {
	var plan workerPlan
	if text := os.Getenv(workerPlanEnv); text == "" {
		t.Skip("only other tests run it")
	} else if err := json.Unmarshal([]byte(text), &plan); err != nil {
		t.Fatal(err)
	}
	if err := tf.Configure(tf.Options{Threads: 1, LogicalCPUs: len(plan.Devices)}); err != nil {
		t.Fatal(err)
	}
	report := plan.run(t)
	report.Listening = listeningAddresses(t)
	out := os.NewFile(3, "report")
	if err := errors.Join(json.NewEncoder(out).Encode(report), out.Close()); err != nil {
		t.Fatal(err)
	}
	if plan.FailAtStep {
		_, _ = io.Copy(io.Discard, os.Stdin)
	}
}

func (plan workerPlan) run(t *testing.T) workerReport {
	report := workerReport{Fits: map[string]fitOutcome{}}
	for _, name := range plan.Jobs {
		job := clusterJobs[name](t)
		options := job.options
		options.Epochs, options.Progress, options.Distribute = max(plan.Epochs, 2), io.Discard, plan.Timeouts
		options.Distribute.Devices = plan.Devices
		options.Callbacks = append(options.Callbacks, callbacks.Hooks{StepEnd: func(_ context.Context, run *callbacks.Run) error {
			switch report.Steps++; {
			case run.Epoch != 1 || run.Step != 3:
			case plan.FailAtStep:
				return errors.New("the disk is full")
			case plan.WaitAtStep:
				return expect.ErrorOf(io.Copy(io.Discard, os.Stdin))
			case plan.Signal != 0:
				return syscall.Kill(os.Getpid(), plan.Signal)
			}
			return nil
		}})
		if plan.Backup != "" {
			options.Callbacks = append(options.Callbacks, callbacks.BackupAndRestore{Dir: plan.Backup, Every: 2})
		}
		if plan.Files != "" {
			options.Callbacks = append(options.Callbacks,
				callbacks.ModelCheckpoint{Path: filepath.Join(plan.Files, "model.keras")}, callbacks.CSVLogger{Path: filepath.Join(plan.Files, "log.csv")})
		}
		if err := job.model.Initialize(plan.Seed); err != nil {
			t.Fatal(err)
		}
		history, err := job.model.Fit(t.Context(), job.data, options)
		if err != nil {
			report.Error, report.Lost = err.Error(), errors.Is(err, tf.Unavailable)
			break
		}
		report.Fits[name] = fitOutcome{flatWeights(t, job.model), history.Logs}
		_ = job.model.Close()
	}
	return report
}

func flatWeights(t *testing.T, model *keras.Model) (all [][]float32) {
	for _, v := range model.Variables() {
		values, err := tf.Values[float32](v.Read(nil))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, values)
	}
	return all
}

// listeningAddresses returns those of this process's own sockets, as the kernel writes them.
func listeningAddresses(t *testing.T) (addresses []string) {
	own := map[string]bool{}
	files, _ := filepath.Glob("/proc/self/fd/*")
	for _, file := range files {
		target, _ := os.Readlink(file)
		own[target] = true
	}
	for _, table := range []string{"/proc/self/net/tcp", "/proc/self/net/tcp6"} {
		text, err := os.ReadFile(table)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			const listening = "0A"
			if f := strings.Fields(line); f[3] == listening && own["socket:["+f[9]+"]"] {
				addresses = append(addresses, f[1])
			}
		}
	}
	return addresses
}

// A workerProcess is a started worker.
type workerProcess struct {
	reports io.Reader
	output  *bytes.Buffer
	stop    func()
}

// freeAddresses returns addresses on loopback that nothing listens on.
func freeAddresses(t *testing.T, n int) (addresses []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// startCluster starts a process for each plan, at the first of the addresses.
func startCluster(t *testing.T, addresses []string, plans ...workerPlan) (workers []workerProcess) {
	t.Helper()
	cluster, _ := json.Marshal(map[string][]string{"chief": addresses[:1], "worker": addresses[1:]})
	for i, plan := range plans {
		task := fmt.Sprintf(`{"type": "worker", "index": %d}`, i-1)
		if i == 0 {
			task = `{"type": "chief", "index": 0}`
		}
		text, _ := json.Marshal(plan)
		workers = append(workers, startTestProcess(t, "TestClusterWorker",
			workerPlanEnv+"="+string(text), fmt.Sprintf(`TF_CONFIG={"cluster": %s, "task": %s}`, cluster, task)))
	}
	return workers
}

func startTestProcess(t *testing.T, test string, env ...string) workerProcess {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	cmd := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+test+"$")
	cmd.Env = append(append(os.Environ(), "no_grpc_proxy=127.0.0.1"), env...)
	reports, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	output := &bytes.Buffer{}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = output, output, []*os.File{writer}
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() {
		cancel()
		_ = cmd.Wait()
		_ = reports.Close()
	}
	t.Cleanup(stop)
	return workerProcess{reports, output, stop}
}

func (w workerProcess) report(t *testing.T) (report workerReport) {
	t.Helper()
	if err := json.NewDecoder(w.reports).Decode(&report); err != nil {
		w.stop()
		t.Fatalf("the worker gave no report (%v):\n%s", err, w.output)
	}
	return report
}
