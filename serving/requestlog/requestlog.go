// Package requestlog reads what a server has kept of its requests and answers, to
// train or evaluate on them. RequestLog in package serving turns that log on.
package requestlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/serving/internal/logfiles"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Options select from a log whose requests are not all alike.
type Options struct {
	// Signature keeps only the requests to this signature.
	Signature string
	// Names keeps these inputs and outputs, in this order, and only the requests that have them all.
	// The default is all that the first request has, sorted.
	Names []string
}

// Dataset reads one model's folder of a log, or one file of it, from the oldest request on. An element is one
// request and its answer, and so a batch: Unbatch gives the rows. Its tensors have the names of the
// signature's inputs and outputs. An output that has an input's name is called "outputs/NAME".
//
// The server may still be writing. Each pass reads the files that were there when Dataset was called.
func Dataset(path string, o Options) (*data.Dataset, error) {
	paths := []string{path}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		paths, err = logfiles.List(path)
	}
	if err != nil {
		return nil, err
	}
	o.Names = slices.Clone(o.Names)
	for first, err := range o.selected(paths, info.IsDir()) {
		if err != nil {
			return nil, err
		}
		names := o.Names
		if len(names) == 0 {
			names = first.names()
		}
		dataset := data.FromIter(o.elements(paths, info.IsDir(), first, names)).Named(names...)
		return dataset, dataset.Err()
	}
	if o.Signature != "" || len(o.Names) > 0 {
		return nil, tf.Errorf(tf.NotFound, "%s holds no request that fits %+v", path, o)
	}
	return nil, tf.Errorf(tf.NotFound, "%s holds no logged request; a log has a folder for each model", path)
}

// An entry is one request with its answer.
type entry struct {
	origin    string
	signature string
	tensors   map[string]*tfpb.TensorProto
}

func (e entry) names() []string { return slices.Sorted(maps.Keys(e.tensors)) }

func parse(record []byte, origin string) (entry, error) {
	var log servingpb.PredictionLog
	if err := proto.Unmarshal(record, &log); err != nil || log.GetPredictLog() == nil {
		return entry{}, tf.Errorf(tf.InvalidArgument, "%s is not the PredictionLog of a predict request", origin)
	}
	request := log.GetPredictLog().GetRequest()
	e := entry{origin, cmp.Or(request.GetModelSpec().GetSignatureName(), saving.DefaultSignature), map[string]*tfpb.TensorProto{}}
	maps.Copy(e.tensors, request.GetInputs())
	for name, output := range log.GetPredictLog().GetResponse().GetOutputs() {
		if request.GetInputs()[name] != nil {
			name = "outputs/" + name
		}
		e.tensors[name] = output
	}
	return e, nil
}

// selected yields the entries that the options keep. In a live folder a file may be deleted for
// its age, or end in a record that is being written.
func (o Options) selected(paths []string, live bool) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for _, path := range paths {
			number := 0
			for record, err := range data.ReadTFRecords(path) {
				if err != nil && live && (errors.Is(err, io.ErrUnexpectedEOF) || isGone(path)) {
					break
				}
				var e entry
				if number++; err == nil {
					e, err = parse(record, fmt.Sprintf("record %d of %s", number, path))
				}
				lacks := func(name string) bool { return e.tensors[name] == nil }
				if err == nil && (o.Signature != "" && e.signature != o.Signature || slices.ContainsFunc(o.Names, lacks)) {
					continue
				}
				if !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

func isGone(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, os.ErrNotExist)
}

func (o Options) elements(paths []string, live bool, first entry, names []string) iter.Seq2[[]*tf.Tensor, error] {
	return func(yield func([]*tf.Tensor, error) bool) {
		for e, err := range o.selected(paths, live) {
			if err == nil && (e.signature != first.signature || len(o.Names) == 0 && !slices.Equal(e.names(), names)) {
				err = tf.Errorf(tf.InvalidArgument, "%s has %q of the signature %q, but the first has %q of %q; choose with Options",
					e.origin, e.names(), e.signature, first.names(), first.signature)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			tensors := xslices.Map(names, func(name string) *tf.Tensor { return (*tf.Tensor)(engine.FromProto(e.tensors[name])) })
			more := yield(tensors, nil)
			if tensorlist.CloseAll(tensors); !more {
				return
			}
		}
	}
}
