package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"
)

// A server is a process that answers predictions over REST, and the load to put on it.
type server struct {
	worker
	load
	percentiles sample // the 99th, of each round
}

func newServer(clients int, dims ...int) (s *server, port string, err error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, "", err
	}
	_, port, err = net.SplitHostPort(addresses[0])
	return &server{load: newLoad(addresses[0], clients, dims)}, port, err
}

// warmUp starts the server, waits for its port and for so many lines of output, and runs a round.
func (s *server) warmUp(lines int) error {
	if err := s.start(); err != nil {
		return err
	}
	for range lines {
		if _, err := s.readLine(0); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("tcp", s.address); err == nil {
			_ = conn.Close()
			break
		} else if time.Now().After(deadline) {
			return s.fail(err)
		}
	}
	_, err := s.round()
	s.percentiles = nil
	return err
}

// round returns the seconds for each request, at the server's full rate.
func (s *server) round() (float64, error) {
	interval, percentile99, err := s.apply(2 * *round)
	if err != nil {
		return 0, s.fail(err)
	}
	s.percentiles = append(s.percentiles, percentile99)
	return interval, nil
}

func serveOurs(path string, clients int, dims []int, env []string, flags ...string) (*server, error) {
	s, port, err := newServer(clients, dims...)
	if err != nil {
		return nil, err
	}
	s.command = append([]string{*tfgopher, "serve", path, "--model_name=m", "--port=0", "--rest_api_port=" + port}, flags...)
	if s.env = env; env == nil {
		s.env = []string{"OTEL_SDK_DISABLED=true"}
	}
	return s, s.warmUp(0)
}

const restClients = 16

func servePython(path string, workers int) (*server, error) {
	s, port, err := newServer(restClients, 784)
	if err != nil {
		return nil, err
	}
	s.command = []string{
		*python, "-m", "uvicorn", "rest_server:app", "--host=127.0.0.1", "--port=" + port, fmt.Sprint("--workers=", workers),
		"--loop=uvloop", "--http=httptools", "--no-access-log", "--timeout-worker-healthcheck=300",
	}
	s.env = []string{"MODEL=" + path, "TF_NUM_INTRAOP_THREADS=1", "TF_NUM_INTEROP_THREADS=1"}
	return s, s.warmUp(workers)
}

func compareREST(b *bench) error {
	path, err := b.exported("mlp")
	if err != nil {
		return err
	}
	ours, err := serveOurs(path, restClients, []int{784}, nil)
	if err != nil {
		return err
	}
	defer ours.stop()
	servers, contenders := []*server{ours}, []contender{ours.round}
	for workers := 1; workers <= runtime.GOMAXPROCS(0); workers *= 2 {
		s, err := servePython(path, workers)
		if err != nil {
			return err
		}
		defer s.stop()
		servers, contenders = append(servers, s), append(contenders, s.round)
	}
	intervals, err := alternate(contenders...)
	if err != nil {
		return err
	}
	best := 1
	for i := 1; i < len(servers); i++ {
		log.Printf("FastAPI with %d workers: %s", 1<<(i-1), perSecond("requests")(intervals[i].median()))
		if intervals[i].median() < intervals[best].median() {
			best = i
		}
	}
	work, other := fmt.Sprintf("REST, one row of the MLP, %d clients", restClients), fmt.Sprint("FastAPI, best worker count: ", 1<<(best-1))
	line{work: work, ours: intervals[0], other: other, theirs: intervals[best], atLeast: 5, format: perSecond("requests")}.print()
	line{work: work + ": 99th percentile", ours: ours.percentiles, other: other, theirs: servers[best].percentiles, atLeast: 1}.print()

	ourPeak, ourErr := ours.peakBytes()
	theirPeak, theirErr := servers[1].peakBytes()
	ourPrivate, ourOtherErr := ours.privateBytes()
	theirPrivate, theirOtherErr := servers[1].privateBytes()
	if err := errors.Join(ourErr, theirErr, ourOtherErr, theirOtherErr); err != nil {
		return err
	}
	other = "FastAPI, one worker"
	line{work: "Peak memory, serving the MLP", ours: sample{ourPeak}, other: other, theirs: sample{theirPeak}, atLeast: 2, format: megabytes}.print()
	line{work: "Private memory, serving the MLP", ours: sample{ourPrivate}, other: other, theirs: sample{theirPrivate}, format: megabytes}.print()
	return nil
}

func compareTracing(b *bench) error {
	path := b.path("mlp-export")
	if _, err := b.ours.ask(job{Work: "export", Model: "mlp", Path: path}, 1, 0); err != nil {
		return err
	}
	var received atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		bytes, _ := io.Copy(io.Discard, r.Body)
		received.Add(bytes)
	}))
	defer collector.Close()
	traced, err := serveOurs(path, restClients, []int{784}, []string{
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + collector.URL, "OTEL_TRACES_SAMPLER=parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG=0.01",
		"OTEL_BSP_SCHEDULE_DELAY=100", // so that the spans are sent in the traced server's own round
	})
	if err != nil {
		return err
	}
	defer traced.stop()
	plain, err := serveOurs(path, restClients, []int{784}, nil)
	if err != nil {
		return err
	}
	defer plain.stop()
	intervals, err := alternate(traced.round, plain.round)
	if err != nil {
		return err
	}
	if received.Load() == 0 && !*tiny {
		return errors.New("the collector got no spans")
	}
	work := fmt.Sprintf("REST with tracing sampled at 1%%, one row of the MLP, %d clients", restClients)
	line{work: work, ours: intervals[0], other: "ours without tracing", theirs: intervals[1], atLeast: 0.9, format: perSecond("requests")}.print()
	return nil
}

func compareBatching(b *bench) error {
	const clients = 32
	path, dims := b.path("resnet-export"), []int{32, 32, 3}
	if _, err := b.ours.ask(job{Work: "export", Model: "resnet", Path: path}, 1, 0); err != nil {
		return err
	}
	batched, err := serveOurs(path, clients, dims, nil, "--enable_batching")
	if err != nil {
		return err
	}
	defer batched.stop()
	single, err := serveOurs(path, clients, dims, nil)
	if err != nil {
		return err
	}
	defer single.stop()
	intervals, err := alternate(batched.round, single.round)
	if err != nil {
		return err
	}
	work, other := fmt.Sprintf("REST with batching, one image of the toy ResNet, %d clients", clients), "ours without batching"
	line{work: work, ours: intervals[0], other: other, theirs: intervals[1], format: perSecond("requests")}.print()
	line{work: work + ": 99th percentile", ours: batched.percentiles, other: other, theirs: single.percentiles}.print()
	return nil
}

func measureSwap(*bench) error {
	megabytes := size(1024, 8)
	return printLatencyBeside("LatencyBesideSwap", fmt.Sprint("-swap-megabytes=", megabytes), line{
		work: "REST, a small model's 99th percentile when all is quiet", other: fmt.Sprintf("ours while a model of %d MB is swapped", megabytes), atMost: 2,
	})
}

func measureFairness(*bench) error {
	return printLatencyBeside("LatencyBesideSlowModel", fmt.Sprint("-slow-side=", size(2048, 256)), line{
		work: "REST, a small CNN's 99th percentile when all is quiet", other: "ours beside four long requests to another model", atMost: 50,
	})
}

// printLatencyBeside prints a line with the two percentiles of one of package serving's benchmarks.
func printLatencyBeside(benchmark, flag string, l line) error {
	output, err := exec.Command("go", "test", "./serving", "-run=^$", "-bench="+benchmark, fmt.Sprintf("-benchtime=%dx", size(3, 1)), flag).CombinedOutput()
	var percentiles []sample
	for _, match := range regexp.MustCompile(`([\d.]+) (?:quiet|busy)-p99-µs`).FindAllSubmatch(output, -1) {
		microseconds, parseErr := strconv.ParseFloat(string(match[1]), 64)
		percentiles, err = append(percentiles, sample{microseconds / 1e6}), errors.Join(err, parseErr)
	}
	if err != nil || len(percentiles) != 2 {
		_, _ = os.Stderr.Write(output)
		return errors.Join(fmt.Errorf("the benchmark %s did not report its two percentiles", benchmark), err)
	}
	l.theirs, l.ours = percentiles[0], percentiles[1] // Go prints metrics in the order of their names.
	l.print()
	return nil
}
