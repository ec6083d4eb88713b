package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tfgopher/tfgopher/internal/testing/meter"
)

// A bench holds the workers and files that rows share.
type bench struct {
	folder  string
	self    string // this program
	ours    *worker
	pythons map[pythonSettings]*worker
	ratios  map[string][]float64 // of the predictions so far, by peer
}

// groups holds the process groups of running workers, which the terminal's signals do not reach.
var groups sync.Map

// pythonSettings are those that Python can only take at its start.
type pythonSettings struct{ oneThread, oneDNN bool }

func newBench() (*bench, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "tfgopher-bench-")
	b := &bench{folder: folder, self: self, pythons: map[pythonSettings]*worker{}, ratios: map[string][]float64{}}
	b.ours = b.newOurs()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupts
		for group := range groups.Range {
			_ = syscall.Kill(group.(int), syscall.SIGKILL)
		}
		_ = os.RemoveAll(folder)
		os.Exit(1)
	}()
	return b, err
}

func (b *bench) close() {
	b.ours.stop()
	for _, w := range b.pythons {
		w.stop()
	}
	_ = os.RemoveAll(b.folder)
}

func (b *bench) path(name string) string { return filepath.Join(b.folder, name) }

func (b *bench) newOurs() *worker { return &worker{command: []string{b.self, "-worker"}} }

func newPython(s pythonSettings) *worker {
	w := &worker{command: []string{*python, "tests/bench/worker.py"}}
	if s.oneThread {
		w.env = append(w.env, "TF_NUM_INTRAOP_THREADS=1", "TF_NUM_INTEROP_THREADS=1")
	}
	if s.oneDNN {
		w.env = append(w.env, "TF_ENABLE_ONEDNN_OPTS=1")
	}
	return w
}

// python returns the shared worker with these settings.
func (b *bench) python(s pythonSettings) *worker {
	if b.pythons[s] == nil {
		b.pythons[s] = newPython(s)
	}
	return b.pythons[s]
}

// A worker is a process that answers each line of its input with a line. It starts
// when it is first asked, and again after it was stopped.
type worker struct {
	command, env []string

	cmd    *exec.Cmd
	input  io.Writer
	output *bufio.Reader
	stderr strings.Builder
	warm   map[job]bool
}

func (w *worker) start() error {
	if w.cmd != nil {
		return nil
	}
	cmd := exec.Command(w.command[0], w.command[1:]...)
	w.stderr.Reset()
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(os.Environ(), w.env...), &w.stderr, time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that stop also ends its children
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return err
	}
	w.cmd, w.input, w.output, w.warm = cmd, input, bufio.NewReader(output), map[job]bool{}
	groups.Store(-cmd.Process.Pid, true)
	return nil
}

func (w *worker) stop() {
	if w.cmd != nil {
		_ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL)
		groups.Delete(-w.cmd.Process.Pid)
		_ = w.cmd.Wait()
		w.cmd, w.warm = nil, nil
	}
}

// fail stops the worker, and adds the last that it said to err.
func (w *worker) fail(err error) error {
	w.stop()
	said := w.stderr.String()
	return fmt.Errorf("%s: %w\n%s", strings.Join(w.command, " "), err, said[max(0, len(said)-2000):])
}

var errTooSlow = errors.New("no answer in time")

const longestWait = 5 * time.Minute

// readLine waits for a line, and stops the worker if none comes within the limit.
func (w *worker) readLine(limit time.Duration) ([]byte, error) {
	group := -w.cmd.Process.Pid
	timer := time.AfterFunc(cmp.Or(limit, longestWait), func() { _ = syscall.Kill(group, syscall.SIGKILL) })
	line, err := w.output.ReadBytes('\n')
	if !timer.Stop() {
		err = errTooSlow
	}
	if err != nil {
		return nil, w.fail(err)
	}
	return line, nil
}

// ask has the worker do a job count times. A limit of 0 is longestWait.
func (w *worker) ask(j job, count int, limit time.Duration) (r reply, err error) {
	if err := w.start(); err != nil {
		return r, err
	}
	if err := json.NewEncoder(w.input).Encode(request{j, count}); err != nil {
		return r, w.fail(err)
	}
	line, err := w.readLine(limit)
	if err != nil {
		return r, err
	}
	w.warm[j] = true
	return r, json.Unmarshal(line, &r)
}

// peakBytes returns the most resident memory that the running worker has had.
func (w *worker) peakBytes() (float64, error) { return w.memory(meter.PeakOf) }

// privateBytes returns its resident memory without the pages of files, which processes share.
func (w *worker) privateBytes() (float64, error) { return w.memory(meter.PrivateOf) }

func (w *worker) memory(read func(pid int) (int, error)) (float64, error) {
	bytes, err := read(w.cmd.Process.Pid)
	return float64(bytes), err
}

// freeAddresses returns so many different unused addresses on loopback.
func freeAddresses(count int) (addresses []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
