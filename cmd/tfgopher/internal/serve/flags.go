// Package serve is the serve command: it turns TensorFlow Serving's flags and files
// into a running manager and two servers.
package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/engineflags"
	"github.com/tfgopher/tfgopher/cmd/tfgopher/internal/kerasflags"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/hub"
	"github.com/tfgopher/tfgopher/serving"
	"github.com/tfgopher/tfgopher/serving/grpc"
)

// Settings is the command line.
type Settings struct {
	Model    string       // the argument, if any
	Progress io.Writer    // shows downloads
	LoadOps  func() error // loads custom ops, which starts the runtime

	flags                                                   *pflag.FlagSet
	address, socket, channelArguments                       string
	grpcPort, restPort                                      uint16
	name, basePath                                          string
	configFile, batchingFile, sslFile, monitoringFile       string
	pollSeconds, configPollSeconds                          int32
	timeoutMillis                                           uint32
	settleTime                                              time.Duration
	retryMicros                                             int64
	threads, intraThreads, interThreads, batchTokens        int
	batching, warmup, cors                                  bool
	tags, independentRows                                   []string
	engine                                                  engineflags.Choice
	keras                                                   kerasflags.Files
	certFile, keyFile, clientCAFile, tokenFile, trafficFile string
	requestLog                                              serving.RequestLog
	limits                                                  serving.Limits
	grpc                                                    grpc.Options

	// What Run makes of the files that it watches.
	tls            *tls.Config
	authorize      func(token string) bool
	traffic        atomic.Pointer[map[string]serving.Traffic]
	trafficChanged chan struct{}
}

// Bind declares the flags.
func (s *Settings) Bind(f *pflag.FlagSet) {
	s.flags = f
	f.StringVar(&s.address, "address", "127.0.0.1", "listen on this `HOST`; 0.0.0.0 is every interface")
	f.Uint16Var(&s.grpcPort, "port", 8500, "the gRPC port; 0 is none")
	f.Uint16Var(&s.restPort, "rest_api_port", 0, "the REST port; 0 is none (default 8501 with MODEL)")
	f.StringVar(&s.socket, "grpc_socket_path", "", "also serve gRPC on the Unix socket at `PATH`")
	f.StringVar(&s.channelArguments, "grpc_channel_arguments", "", "gRPC's settings, as `KEY=VALUE,...`")
	f.StringVar(&s.name, "model_name", "default", "the model's `NAME` in requests")
	f.StringVar(&s.basePath, "model_base_path", "", "the `FOLDER` of the model's numbered versions")
	f.StringVar(&s.configFile, "model_config_file", "", "serve the models that this ModelServerConfig `FILE` lists")
	f.Int32Var(&s.configPollSeconds, "model_config_file_poll_wait_seconds", 0, "read that file again this often; 0 is never")
	f.Int32Var(&s.pollSeconds, "file_system_poll_wait_seconds", 1, "search for versions this often; 0 is once")
	f.DurationVar(&s.settleTime, "bucket-settle-time", 5*time.Second, "load a version in a bucket once its objects have stayed the same for this `TIME`")
	f.Int64Var(&s.retryMicros, "load_retry_interval_micros", 60e6, "wait this long to retry a version whose files have not changed")
	f.StringSliceVar(&s.tags, "saved_model_tags", nil, "the `TAGS` of the graph to load (default: the only graph, or serve)")
	s.engine.Bind(f)
	s.keras.Bind(f)
	f.BoolVar(&s.warmup, "enable_model_warmup", true, "replay a version's warm-up requests before serving it")
	f.BoolVar(&s.batching, "enable_batching", false, "merge requests into batches")
	f.StringVar(&s.batchingFile, "batching_parameters_file", "", "a BatchingParameters `FILE`")
	f.IntVar(&s.batchTokens, "max-batch-tokens", 0, "with --enable_batching, the most tokens in a text model's batch (default 4096)")
	f.StringArrayVar(&s.independentRows, "independent-rows", nil, "batch the model `NAME` without proof that it treats each row on its own; may be repeated")
	f.StringVar(&s.certFile, "tls-cert", "", "serve REST and gRPC over TLS, with the certificate chain in this PEM `FILE`")
	f.StringVar(&s.keyFile, "tls-key", "", "the PEM `FILE` of that certificate's key")
	f.StringVar(&s.clientCAFile, "tls-client-ca", "", "admit only clients whose certificate an authority in this PEM `FILE` has signed")
	f.StringVar(&s.tokenFile, "token-file", "", "answer only requests with a bearer token that is a line of this `FILE`")
	f.StringVar(&s.trafficFile, "traffic-file", "", "share requests among versions, and copy them to shadows, as this JSON `FILE` says")
	f.StringVar(&s.requestLog.Dir, "request-log", "", "keep a sample of the requests and their answers in this `FOLDER`")
	f.Float64Var(&s.requestLog.Share, "request-log-share", 0.01, "the part of the requests that it keeps, from 0 to 1")
	f.Int64Var(&s.requestLog.MaxBytes, "request-log-bytes", 0, "the most that it keeps for one model (default 1 GiB)")
	f.StringVar(&s.sslFile, "ssl_config_file", "", "an SSLConfig `FILE`, for TLS on the gRPC port")
	f.StringVar(&s.monitoringFile, "monitoring_config_file", "", "a MonitoringConfig `FILE`, to move or turn off /metrics")
	f.Uint32Var(&s.timeoutMillis, "rest_api_timeout_in_ms", 30000, "the most time for a request, REST or gRPC, and for stopping")
	f.BoolVar(&s.cors, "rest_api_enable_cors_support", false, "let web pages of any origin call the REST API")
	f.IntVar(&s.threads, "tensorflow_session_parallelism", 0, "the default of the next two")
	f.IntVar(&s.intraThreads, "tensorflow_intra_op_parallelism", 0, "threads that one op may use")
	f.IntVar(&s.interThreads, "tensorflow_inter_op_parallelism", 0, "ops of one request that may run at once")
	f.BoolVar(&s.grpc.TensorContent, "enable_serialization_as_tensor_content", false, "send gRPC outputs as raw bytes")
	f.BoolVar(&s.grpc.AllowReload, "allow-reload-config", false, "let any gRPC client replace the config")
	f.Int64Var(&s.limits.BodyBytes, "max-body-bytes", 0, "the largest request (default 64 MiB)")
	f.Int64Var(&s.limits.TensorBytes, "max-tensor-bytes", 0, "the largest decoded inputs of a request (default 256 MiB)")
	f.Int64Var(&s.limits.AnswerBytes, "max-answer-bytes", 0, "the largest outputs of a request (default 256 MiB)")
	f.IntVar(&s.limits.Requests, "max-requests", 0, "the most requests to one model at once (default 1024)")
	for _, group := range slices.Concat(ignoredFlags, unsupportedFlags) {
		for _, name := range group.names {
			flag := f.VarPF(new(anyValue), name, "", "")
			flag.Hidden, flag.NoOptDefVal = true, "true"
		}
	}
	f.SortFlags = false
}

// anyValue is a flag's text, whatever its type in TensorFlow Serving.
type anyValue string

func (v *anyValue) String() string        { return string(*v) }
func (v *anyValue) Set(text string) error { *v = anyValue(text); return nil }
func (v *anyValue) Type() string          { return "string" }

type flagGroup struct {
	advice string
	names  []string
}

// ignoredFlags ask for what happens anyway.
var ignoredFlags = []flagGroup{
	{"each request has a goroutine; --max-requests bounds them", []string{"rest_api_num_threads", "grpc_max_threads"}},
	{"each model loads and unloads in a goroutine of its own", []string{"num_load_threads", "num_unload_threads"}},
	{"a version that fails is always tried again", []string{"max_num_load_retries"}},
	{"no such memory is kept", []string{"flush_filesystem_caches", "remove_unused_fields_from_bundle_metagraph"}},
	{"there is no profiler service; /metrics has latencies", []string{"enable_profiler"}},
	{"it is always on", []string{
		"allow_version_labels_for_unavailable_models", "enable_grpc_healthcheck_service",
		"xla_cpu_compilation_enabled", "xla_gpu_compilation_enabled",
	}},
}

// unsupportedFlags are an error unless they are turned off.
var unsupportedFlags = []flagGroup{
	{"use --enable_batching and the --tensorflow_*_parallelism flags", []string{
		"platform_config_file", "tensorflow_session_config_file", "thread_pool_factory_config_file",
	}},
	{"use --batching_parameters_file, which applies to every model", []string{"enable_per_model_batching_parameters"}},
	{"serve from a Go program, and set a limit with tf.Configure", []string{"per_process_gpu_memory_fraction"}},
	{"export the model with the precision that it should have", []string{"mixed_precision"}},
	{"use --tls-cert and --tls-key", []string{"use_alts_credentials"}},
	{"repeat the records in the warm-up file", []string{"num_request_iterations_for_warmup"}},
	{"remove it; classify and regress check a signature's inputs and outputs", []string{"enable_signature_method_name_check"}},
	{"remove it; only SavedModels on CPUs and GPUs are served", []string{
		"prefer_tflite_model", "num_tflite_pools", "num_tflite_interpreters_per_pool", "skip_initialize_tpu",
	}},
	{"run tfgopher doctor", []string{"version"}},
}

// isOff reports whether a flag's text is empty, false or zero, as TensorFlow Serving reads it.
func isOff(text string) bool {
	number, err := strconv.ParseFloat(text, 64)
	return text == "" || strings.EqualFold(text, "false") || err == nil && number == 0
}

// modelName is the last part of a model's path, without a file's extension or the hub's revision.
func modelName(source, base string) string {
	if hub.IsName(source) {
		name, _, _ := strings.Cut(source, "@")
		return path.Base(name)
	}
	if filecheck.NamesKerasFile(base) || filecheck.NamesJSONFile(base) || filecheck.NamesTFLiteFile(base) {
		return strings.TrimSuffix(base, filepath.Ext(base))
	}
	return base
}

// check refuses what cannot be done, and settles the flags that depend on others.
func (s *Settings) check(log *slog.Logger) error {
	for _, group := range unsupportedFlags {
		for _, name := range group.names {
			if !isOff(s.flags.Lookup(name).Value.String()) {
				return fmt.Errorf("--%s is not implemented: %s", name, group.advice)
			}
		}
	}
	if s.keras.Weights != "" && s.Model == "" {
		return errors.New("--weights is for one model, which the argument MODEL names")
	}
	if s.Model != "" {
		if s.basePath != "" || s.configFile != "" {
			return fmt.Errorf("the argument %q names a model, and so does a flag; give one, and write flags as --name=value", s.Model)
		}
		absolute, err := filepath.Abs(s.Model)
		if err != nil {
			return err
		}
		if s.basePath = s.Model; !s.flags.Changed("model_name") {
			s.name = modelName(s.Model, filepath.Base(absolute))
		}
		if !s.flags.Changed("rest_api_port") {
			s.restPort = 8501
		}
	}
	switch {
	case s.basePath == "" && s.configFile == "":
		return errors.New("nothing to serve: give MODEL, --model_base_path or --model_config_file")
	case s.grpcPort == s.restPort && (s.grpcPort != 0 || s.socket == ""):
		return fmt.Errorf("--port and --rest_api_port are both %d; they must differ", s.grpcPort)
	case s.batchingFile != "" && !s.batching:
		return errors.New("--batching_parameters_file needs --enable_batching")
	case s.batchTokens != 0 && !s.batching:
		return errors.New("--max-batch-tokens needs --enable_batching")
	case (s.certFile == "") != (s.keyFile == ""):
		return errors.New("--tls-cert and --tls-key need each other")
	case s.clientCAFile != "" && s.certFile == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	case s.sslFile != "" && s.certFile != "":
		return errors.New("--ssl_config_file and --tls-cert both set up TLS for gRPC; give one")
	case s.requestLog.Dir == "" && (s.flags.Changed("request-log-share") || s.flags.Changed("request-log-bytes")):
		return errors.New("--request-log-share and --request-log-bytes need --request-log")
	}
	// A variable that is not set must not leave the server open.
	for _, name := range []string{"tls-cert", "tls-key", "tls-client-ca", "token-file"} {
		if flag := s.flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give a file, or leave the flag out", name)
		}
	}
	for _, group := range ignoredFlags {
		for _, name := range group.names {
			if s.flags.Changed(name) {
				log.Info("a flag has no effect", "flag", name, "why", group.advice)
			}
		}
	}
	return nil
}
