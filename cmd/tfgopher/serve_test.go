package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
)

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	servingtest.Check(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "config")
	servingtest.Check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// startServe runs the command until stop, which returns its log.
func startServe(t *testing.T, args ...string) (address string, stop func() string) {
	port := freePort(t)
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	var log strings.Builder
	var running sync.WaitGroup
	running.Go(func() {
		defer writer.Close()
		if status := run(ctx, append([]string{"serve", "--rest_api_port", port}, args...), nil, io.Discard, writer); status != 0 {
			t.Errorf("the command ends with status %d", status)
		}
	})
	stop = func() string { cancel(); running.Wait(); return log.String() }
	t.Cleanup(func() { t.Log(stop()) })
	for lines := bufio.NewScanner(io.TeeReader(reader, &log)); lines.Scan(); {
		if strings.Contains(lines.Text(), "api=REST") {
			running.Go(func() { _, _ = io.Copy(&log, reader) })
			return "127.0.0.1:" + port, stop
		}
	}
	t.Fatal("the command did not start")
	return "", nil
}

func wantServed(t *testing.T, url, body, want string) {
	t.Helper()
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		_, got := servingtest.Send("http://"+url, body)
		if strings.Contains(got, want) {
			return
		} else if time.Since(start) > 30*time.Second {
			t.Fatalf("%s gives %.300s, want %s", url, got, want)
		}
	}
}

func TestServeOneModelAndDrain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "double")
	servingtest.Check(t, servingtest.Scale(2, 1)(t.Context(), dir))
	address, stop := startServe(t, dir, "--port=0", "--rest_api_num_threads=8", "--enable_profiler=false")
	const body = `{"instances": [3]}`
	wantServed(t, address+"/v1/models/double:predict", body, `{"predictions":[6.0]}`)
	wantServed(t, address+"/metrics", "", `tfgopher_request_duration_seconds_count{code="OK",model="double"} 1`)

	// The server has begun to read this request when it is told to stop.
	conn, err := net.Dial("tcp", address)
	servingtest.Check(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST /v1/models/double:predict HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(body))
	servingtest.Check(t, err)
	answers := bufio.NewReader(conn)
	_, err = http.ReadResponse(answers, nil)
	servingtest.Check(t, err)
	log := make(chan string)
	go func() { log <- stop() }()
	wantServed(t, address+"/healthz", "", "refused")
	_, err = io.WriteString(conn, body)
	servingtest.Check(t, err)
	if response, err := http.ReadResponse(answers, nil); err != nil || response.StatusCode != http.StatusOK {
		t.Errorf("a running request gets %v, %v", response, err)
	}
	if log := <-log; !strings.Contains(log, "only this machine") || !strings.Contains(log, "rest_api_num_threads") {
		t.Error("the log must tell of loopback and of the needless flag")
	}
}

func TestServeTakesTensorFlowServingsFiles(t *testing.T) {
	base, port := t.TempDir(), freePort(t)
	servingtest.Check(t, servingtest.Scale(2, 1)(t.Context(), filepath.Join(base, "00000001")))
	config := func(name string) string {
		return fmt.Sprintf(`model_config_list { config { name: %q base_path: %q model_platform: "tensorflow" } }`, name, base)
	}
	server := servingtest.NewIdentity(t)
	configFile := writeConfig(t, config("a"))
	address, stop := startServe(t, "--port="+port, "--model_config_file="+configFile, "--model_config_file_poll_wait_seconds=1",
		"--grpc_channel_arguments=grpc.max_connection_age_ms=600000,grpc.max_receive_message_length=-1",
		"--monitoring_config_file="+writeConfig(t, `prometheus_config { enable: true, path: "/monitoring" }`),
		"--enable_batching=true", "--batching_parameters_file="+writeConfig(t,
			`max_batch_size { value: 8 } batch_timeout_micros { value: 100 } allowed_batch_sizes: 8 pad_variable_length_inputs: true`),
		sslFlag(t, server, "client_verify: false"))
	wantServed(t, address+"/v1/models/a:predict", `{"inputs": [1]}`, "[2.0]")
	wantServed(t, address+"/monitoring", "", `tfgopher_batch_rows_count{model="a"} 1`)
	servingtest.Check(t, os.WriteFile(configFile, []byte(config("b")), 0o600))
	servingtest.Check(t, servingtest.Scale(3, 1)(t.Context(), filepath.Join(base, "2")))
	wantServed(t, address+"/v1/models/b:predict", `{"inputs": [1]}`, "[3.0]")

	watch, err := healthpb.NewHealthClient(dialTLS(t, port, server.Trusted(t))).Watch(t.Context(), &healthpb.HealthCheckRequest{})
	servingtest.Check(t, err)
	if health, err := watch.Recv(); health.GetStatus() != healthpb.HealthCheckResponse_SERVING {
		t.Errorf("health over TLS is %v, %v", health, err)
	}
	stop() // The watch must not hold it up.
}

// An op library stays loaded, and no other test here uses this one.
func TestServeLoadsCustomOps(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "words")
	var library string
	reference.Call(t, "../../tests/api/testdata/faulty_models.py", "tokenizer", map[string]any{"path": dir}, &library)
	address, _ := startServe(t, dir, "--port=0", "--op-library", library)
	wantServed(t, address+"/v1/models/words:predict", `{"inputs": ["to be"]}`, `{"outputs":["to","be"]}`)
}

func TestServeRefusesWhatItCannotDo(t *testing.T) {
	empty, broken := t.TempDir(), t.TempDir()
	servingtest.Check(t, os.Mkdir(filepath.Join(broken, "1"), 0o700))
	beside := fmt.Sprintf(`model_config_list { config { name: "a" base_path: %q } config { name: "b" base_path: %q } }`, broken, filepath.Join(empty, "later"))
	for want, args := range map[string][]string{
		"nothing to serve":               nil,
		"neither saved_model.pb":         {empty},
		"no such file":                   {filepath.Join(empty, "missing")},
		`"a": version 1`:                 {"--model_config_file=" + writeConfig(t, beside)},
		"mount or copy":                  {"--model_base_path=hdfs://cluster/model"},
		"give one":                       {empty, "--model_base_path", empty},
		"use --enable_batching":          {empty, "--platform_config_file=a"},
		"must differ":                    {empty, "--port=8501"},
		"needs --enable_batching":        {empty, "--batching_parameters_file=a"},
		"unknown field: max_size":        {empty, "--enable_batching", "--batching_parameters_file=" + writeConfig(t, "max_size: 1")},
		"PEM text, not paths":            {empty, "--ssl_config_file=" + writeConfig(t, `server_key: "a.key"`)},
		"grpc.keepalive_time_ms":         {empty, "--grpc_channel_arguments=grpc.other=1"},
		"a PEM certificate in custom_ca": {empty, sslFlag(t, servingtest.NewIdentity(t), "client_verify: true")},
		"need each other":                {empty, "--tls-key=a"},
		"needs --tls-cert":               {empty, "--tls-client-ca=a"},
		"both set up TLS":                {empty, "--tls-cert=a", "--tls-key=a", "--ssl_config_file=a"},
		"is not PEM text":                {empty, "--tls-cert", writeConfig(t, "a"), "--tls-key", writeConfig(t, "a")},
		"--token-file is empty":          {empty, "--token-file="},
		"has no token":                   {empty, "--token-file", writeConfig(t, "\n")},
		"write {} for no traffic":        {empty, "--traffic-file", writeConfig(t, "")},
		"need --request-log":             {empty, "--request-log-share=1"},
		"a share from 0 to 1":            {empty, "--request-log", empty, "--request-log-share=10"},
		"absent.so":                      {empty, "--op-library", filepath.Join(empty, "absent.so")},
		"not a ModelServerConfig":        {"--model_config_file=" + writeConfig(t, "{}")},
	} {
		var stderr strings.Builder
		status := run(t.Context(), append([]string{"serve"}, args...), nil, io.Discard, &stderr)
		if _, message, _ := strings.Cut(stderr.String(), "tfgopher: "); status != 1 || !strings.Contains(message, want) {
			t.Errorf("%q gives %d, %q; want %q", args, status, stderr.String(), want)
		}
	}
}
