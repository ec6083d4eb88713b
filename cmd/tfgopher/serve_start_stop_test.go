//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
)

func exportDouble(t *testing.T, dir string) string {
	servingtest.Check(t, servingtest.Scale(2, 1)(t.Context(), dir))
	return dir
}

// within fails unless wait returns. The time is far beyond what any machine needs.
func within(t *testing.T, what string, wait func()) {
	t.Helper()
	done := make(chan struct{})
	go func() { defer close(done); wait() }()
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting for " + what)
	}
}

func TestServeStopsDespiteSilentClients(t *testing.T) {
	port := freePort(t)
	address, stop := startServe(t, exportDouble(t, filepath.Join(t.TempDir(), "m")), "--port="+port, "--rest_api_timeout_in_ms=100")
	for address, start := range map[string]string{
		"127.0.0.1:" + port: "",
		address:             "POST /v1/models/m:predict HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n",
	} {
		conn, err := net.Dial("tcp", address)
		servingtest.Check(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, start)
		servingtest.Check(t, err)
		_, err = conn.Read(make([]byte, 1)) // The server has the connection.
		servingtest.Check(t, err)
	}
	within(t, "the server to stop", func() {
		if log := stop(); !strings.Contains(log, "without waiting") {
			t.Error("the log does not say that it stopped waiting")
		}
	})
}

func TestServeStopsDuringTheFirstLoad(t *testing.T) {
	dir := exportDouble(t, filepath.Join(t.TempDir(), "m"))
	args := []string{"serve", dir, "--port=0", "--rest_api_port", freePort(t), "--rest_api_timeout_in_ms=100"}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if status := run(ended, args, nil, io.Discard, io.Discard); status != 0 {
		t.Errorf("a load that is canceled gives the status %d", status)
	}

	// This load hangs, in reading its warm-up requests from a pipe.
	warmup := filepath.Join(dir, "assets.extra", "tf_serving_warmup_requests")
	servingtest.Check(t, os.MkdirAll(filepath.Dir(warmup), 0o700))
	servingtest.Check(t, syscall.Mkfifo(warmup, 0o600))
	pipe, err := os.OpenFile(warmup, os.O_RDWR, 0)
	servingtest.Check(t, err)
	defer pipe.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var record bytes.Buffer
	servingtest.Check(t, tfrecord.Write(&record, make([]byte, 2<<20)))
	status := make(chan int, 1)
	go func() { status <- run(ctx, args, nil, io.Discard, io.Discard) }()
	within(t, "the server to stop", func() {
		// The record never ends. The pipe holds less than is written, so the load has begun to read it.
		if _, err := pipe.Write(record.Bytes()[:record.Len()-1]); err != nil {
			t.Error(err)
		}
		if cancel(); <-status != 0 {
			t.Error("a load that hangs gives a status other than 0")
		}
	})
}

func TestServeStartsAsTensorFlowServingDoes(t *testing.T) {
	t.Run("with a stale socket and no base path yet", func(t *testing.T) {
		t.Chdir(t.TempDir()) // A socket's path must be short.
		stale, err := net.ListenUnix("unix", &net.UnixAddr{Name: "socket"})
		servingtest.Check(t, err)
		args := []string{"--port=0", "--grpc_socket_path=socket", "--model_base_path=later", "--enable_profiler=true", "--use_alts_credentials=False"}
		var stderr strings.Builder
		if status := run(t.Context(), append([]string{"serve"}, args...), nil, io.Discard, &stderr); status != 1 || !strings.Contains(stderr.String(), "in use") {
			t.Errorf("a socket that is in use gives %d, %s", status, &stderr)
		}
		stale.SetUnlinkOnClose(false)
		servingtest.Check(t, stale.Close())
		address, _ := startServe(t, args...)
		wantServed(t, address+"/readyz", "", "no version yet")
		exportDouble(t, filepath.Join("later", "1"))
		wantServed(t, address+"/v1/models/default:predict", `{"inputs": [1]}`, "[2.0]")
	})
	t.Run("with an empty config", func(t *testing.T) {
		config := writeConfig(t, "")
		address, _ := startServe(t, "--port=0", "--model_config_file="+config, "--model_config_file_poll_wait_seconds=1", "--enable_profiler=False")
		wantServed(t, address+"/readyz", "", "no model is configured")
		text := fmt.Sprintf(`model_config_list { config { name: "a:0" base_path: %q } }`, exportDouble(t, filepath.Join(t.TempDir(), "m")))
		servingtest.Check(t, os.WriteFile(config, []byte(text), 0o600))
		wantServed(t, address+"/v1/models/a:0:predict", `{"inputs": [1]}`, "[2.0]")
	})
}
