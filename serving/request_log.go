package serving

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/serving/internal/logfiles"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// RequestLog says how a sample of the requests that succeed is kept, with their answers. It is
// written after a request has run, and dropped if the disk does not keep up.
//
// Each file holds TensorFlow Serving's PredictionLog records, and can be a version's
// assets.extra/tf_serving_warmup_requests as it is. Package serving/requestlog reads them as a dataset.
type RequestLog struct {
	_ compat.Growable

	// Dir gets a folder for each model, whose name is escaped as in a URL. Only their owner can read the files.
	Dir string
	// Share is the part of the requests that is kept, up to 1. The default is 0.01.
	Share float64
	// MaxBytes bounds the files of one model. The oldest are deleted to stay within it. The default is 1 GiB.
	MaxBytes int64
}

// prepare fills in the defaults, and makes the folder now, when someone is there to see an error.
func (l RequestLog) prepare() (*RequestLog, error) {
	if l.Dir == "" || !(l.Share >= 0 && l.Share <= 1) || l.MaxBytes < 0 {
		return nil, wire.Errorf(tf.InvalidArgument, "the request log needs a folder, a share from 0 to 1 and a size that is not negative, but has %q, %v and %d", l.Dir, l.Share, l.MaxBytes)
	}
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("the request log: %w", err)
	}
	l.Share, l.MaxBytes = cmp.Or(l.Share, 0.01), cmp.Or(l.MaxBytes, 1<<30)
	return &l, nil
}

// writer returns nil if there is no log.
func (l *RequestLog) writer(model string) *logfiles.Writer {
	if l == nil {
		return nil
	}
	return logfiles.NewWriter(l.Dir, model, maxWarmupRecords, l.MaxBytes)
}

func (v *Version) logRequest(key string, inputs, outputs tf.Named) {
	m, call, at := v.model, v.call(), time.Now()
	count := func(result string) { m.manager.metrics.logged.WithLabelValues(m.name, result).Inc() }
	write := func(inputs, outputs tf.Named) error {
		message, err := call.Log(key, at, inputs, outputs)
		if err != nil {
			return err
		}
		record, err := proto.Marshal(message)
		if err != nil {
			return err
		}
		return m.logFiles.Write(record)
	}
	if !m.logging.add(inputs, outputs, func(inputs, outputs tf.Named) {
		if err := write(inputs, outputs); err != nil {
			m.boundedLog.Error("writing the request log", "error", err)
			count("failed")
			return
		}
		count("written")
	}) {
		count("dropped")
	}
}
