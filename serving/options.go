package serving

import (
	"cmp"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/engine/exec"
	"github.com/tfgopher/tfgopher/internal/inference"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// Options configures a [Manager]. The zero value is ready to use.
type Options struct {
	// Logger is told of loads and unloads, and at a bounded rate of clients' requests that fail. The default is slog.Default.
	Logger *slog.Logger
	// Metrics, if not nil, gets the manager's metrics until it is closed.
	Metrics prometheus.Registerer
	// TracerProvider, if not nil, gets a span for each request, under the caller's, and
	// within it spans for decoding, queueing, running and encoding.
	TracerProvider trace.TracerProvider
	// RequestLog, if not nil, keeps a sample of the requests and their answers.
	RequestLog *RequestLog
	// Authorize, if not nil, says whether a bearer token is good: see [WatchTokens]. Every REST and gRPC request
	// then needs one, except /healthz, /readyz and gRPC's health service. It must be safe for concurrent use.
	Authorize func(token string) bool
	// PollInterval is how often folders are searched for versions. The default is a
	// second. If it is negative, only Configure and Refresh search.
	PollInterval time.Duration
	// RetryInterval is how long a version that failed to load is left alone, unless
	// its files change. The default is a minute.
	RetryInterval time.Duration
	// NoWarmup ignores a version's assets.extra/tf_serving_warmup_requests.
	NoWarmup bool
	// Tags selects the graph of each SavedModel. The default is the only graph, or
	// else the one tagged "serve".
	Tags []string
	// Engine and Quantize are as in [saving.LoadOptions].
	Engine   saving.Engine
	Quantize tf.DType
	// Formats load what is not a plain SavedModel or .tflite file. The first that holds a version loads it.
	Formats []Format
	// Store, if not nil, holds the models whose paths are its URLs, as new(bucket.Store) does for s3:// and gs://.
	Store Store
	// Batching, if not nil, merges requests. Those to a text model are merged in any case.
	Batching *Batching
	// Limits bounds requests.
	Limits Limits
}

// Limits bounds what requests may take. A zero field has its default.
type Limits struct {
	_ compat.Growable

	// BodyBytes bounds a REST request's body, after decompression. The default is 64 MiB.
	BodyBytes int64
	// TensorBytes bounds the decoded inputs of a REST or gRPC request. The default is 256 MiB.
	TensorBytes int64
	// AnswerBytes bounds the output tensors of a REST or gRPC request. The default is 256 MiB.
	AnswerBytes int64
	// Requests bounds how many requests one model receives, queues or runs at once.
	// Others are refused before they are read. The default is 1,024.
	Requests int
	// Timeout bounds a request's time in the queue and the model. The default is 30 seconds.
	Timeout time.Duration
	// TransferTimeout bounds the time that a client takes to send a request, and to
	// receive a REST answer. The default is Timeout, and at least 10 seconds.
	TransferTimeout time.Duration
}

// Batching says how requests to one signature of one version are merged along their
// first axis. A zero field has its default.
type Batching struct {
	_ compat.Growable

	// MaxSize is the most rows in a batch. A larger request runs alone. The default is 32.
	MaxSize int
	// MaxTokens takes the place of MaxSize for a text model: see [TokenCounter]. The default is 4,096.
	MaxTokens int
	// Delay is how long a batch waits to fill. With none, requests merge only
	// while all workers are busy.
	Delay time.Duration
	// MaxQueue is the most batches that may wait; further requests are refused. The
	// default is 64.
	MaxQueue int
	// Workers is how many batches run at once. The default is GOMAXPROCS.
	Workers int
	// IndependentRows names the models whose owners vouch that each row of an output
	// depends only on the same row of the inputs. Their requests are merged even
	// where [saving.Signature.BatchErr] finds no proof. If that is not so, callers
	// get wrong answers, and may get each other's.
	IndependentRows []string
}

func (o Options) withDefaults() (Options, error) {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.PollInterval = cmp.Or(o.PollInterval, time.Second)
	o.RetryInterval = cmp.Or(o.RetryInterval, time.Minute)
	if _, err := inference.Settings(exec.Engine(o.Engine), o.Quantize); err != nil {
		return o, err
	}
	l := o.Limits
	if min(l.BodyBytes, l.TensorBytes, l.AnswerBytes) < 0 || l.Requests < 0 || min(l.Timeout, l.TransferTimeout) < 0 {
		return o, wire.Errorf(tf.InvalidArgument, "a limit is negative: %+v", l)
	}
	o.Limits = Limits{
		BodyBytes:   cmp.Or(l.BodyBytes, 64<<20),
		TensorBytes: cmp.Or(l.TensorBytes, 256<<20),
		AnswerBytes: cmp.Or(l.AnswerBytes, 256<<20),
		Requests:    cmp.Or(l.Requests, 1024),
		Timeout:     cmp.Or(l.Timeout, 30*time.Second),
	}
	o.Limits.TransferTimeout = cmp.Or(l.TransferTimeout, max(o.Limits.Timeout, 10*time.Second))
	if b := o.Batching; b != nil {
		if b.MaxSize < 0 || b.MaxTokens < 0 || b.Delay < 0 || b.MaxQueue < 0 || b.Workers < 0 {
			return o, wire.Errorf(tf.InvalidArgument, "a batching setting is negative: %+v", *b)
		}
		o.Batching = new(b.withDefaults())
	}
	o.Formats = slices.Clone(o.Formats)
	if slices.Contains(o.Formats, nil) {
		return o, wire.Errorf(tf.InvalidArgument, "one of the Formats is nil")
	}
	var err error
	if o.RequestLog != nil {
		o.RequestLog, err = o.RequestLog.prepare()
	}
	return o, err
}

func (b Batching) withDefaults() Batching {
	return Batching{
		MaxSize:   cmp.Or(b.MaxSize, 32),
		MaxTokens: cmp.Or(b.MaxTokens, 4096),
		Delay:     b.Delay,
		MaxQueue:  cmp.Or(b.MaxQueue, 64),
		Workers:   cmp.Or(b.Workers, runtime.GOMAXPROCS(0)),

		IndependentRows: slices.Clone(b.IndependentRows),
	}
}
