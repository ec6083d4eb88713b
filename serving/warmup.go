package serving

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
)

const (
	warmupFile       = "assets.extra/tf_serving_warmup_requests"
	maxWarmupRecords = 1000
)

// compile prepares each signature for one row. Other shapes are compiled as they prove common.
func (v *Version) compile(ctx context.Context) error {
	for _, s := range v.allSignatures() {
		preparer, ok := s.(interface {
			Prepare(ctx context.Context, inputs tf.Named) (saving.Placement, error)
		})
		if !ok || brokenBy(s) != nil || v.model.manager.options.Engine == saving.TensorFlow {
			continue
		}
		placement, err := preparer.Prepare(ctx, nil)
		if err != nil {
			return err
		}
		v.model.log.Debug("a signature is prepared", "version", v.number, "signature", wire.Key(s), "engine", placement.String())
	}
	return nil
}

// warmUp replays the version's recorded requests, so that no client waits while
// TensorFlow optimizes a graph.
func (v *Version) warmUp(ctx context.Context) error {
	file, err := v.folder.fsys.Open(warmupFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	name := path.Join(v.folder.source.Path, warmupFile)
	reader := bufio.NewReader(file)
	head, _ := reader.Peek(filecheck.HeadSize) // An error comes again at the next read.
	head = bytes.Clone(head)
	for i := 0; ; i++ {
		record, err := tfrecord.Read(reader)
		switch {
		case err == io.EOF:
			return nil
		case err == nil && i == maxWarmupRecords:
			return wire.Errorf(tf.InvalidArgument, "%s exceeds the limit of %d records", name, maxWarmupRecords)
		case err != nil:
			return filecheck.Explain(name, head, tfrecord.Format, fmt.Errorf("record %d: %w", i+1, err))
		}
		if err := v.replay(ctx, record); err != nil {
			return fmt.Errorf("%s, record %d: %w", name, i+1, err)
		}
	}
}

func (v *Version) replay(ctx context.Context, record []byte) error {
	var log servingpb.PredictionLog
	err := proto.Unmarshal(record, &log)
	if err != nil {
		return err
	}
	call := v.call()
	switch log := log.LogType.(type) {
	case *servingpb.PredictionLog_PredictLog:
		_, err = call.Predict(ctx, log.PredictLog.GetRequest())
	case *servingpb.PredictionLog_ClassifyLog:
		_, err = call.Classify(ctx, log.ClassifyLog.GetRequest())
	case *servingpb.PredictionLog_RegressLog:
		_, err = call.Regress(ctx, log.RegressLog.GetRequest())
	case *servingpb.PredictionLog_MultiInferenceLog:
		_, err = call.MultiInference(ctx, log.MultiInferenceLog.GetRequest())
	default:
		err = wire.Errorf(tf.Unimplemented, "it is not a predict, classify, regress or multi-inference log")
	}
	return err
}
