package data

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/internal/compat"
	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// FromTFRecords reads TFRecord files in order, as [ReadTFRecords] does. Each
// element is one scalar string. [FromExamples] also parses them.
func FromTFRecords(paths ...string) *Dataset {
	return fromRecords(paths, newLoader(func(_ context.Context, records [][]byte, batch bool) ([]*tf.Tensor, error) {
		return owned([]*tf.Tensor{recordTensor(records, batch)})
	}))
}

func recordTensor(records [][]byte, batch bool) *tf.Tensor {
	return tf.Constant(batchOrOnly(xslices.Map(records, func(r []byte) string { return string(r) }), batch), tf.String)
}

func fromRecords(paths []string, l *loader) *Dataset {
	if len(paths) == 0 {
		return invalid("no TFRecord file was given; if the paths come from a pattern, it matched nothing")
	}
	paths = slices.Clone(paths)
	for _, path := range paths {
		if err := checkFile(path, tfrecord.Format); err != nil {
			return failed(err)
		}
	}
	// The format allows an empty file, and one shard among others may well be so.
	if !slices.ContainsFunc(paths, mayHoldRecords) {
		return failed(filecheck.ExplainPath(paths[0], tfrecord.Format, io.EOF))
	}
	return &Dataset{length: tf.Unknown, stream: func(_ context.Context, _ uint64, emit func(element) error) error {
		for _, path := range paths {
			from := origin{file: path, unit: "record"}
			for record, err := range ReadTFRecords(path) {
				if err == nil {
					from.number++
					err = emit(element{loader: l, item: record, origin: from})
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	}}
}

func mayHoldRecords(path string) bool {
	info, err := os.Stat(path)
	return err != nil || !info.Mode().IsRegular() || info.Size() > 0
}

// checkFile finds a wrong path when a dataset is made, and not hours into a pass.
func checkFile(path string, want filecheck.Format) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		err = fs.ErrInvalid
	}
	return filecheck.ExplainPath(path, want, err)
}

// ReadTFRecords returns an iterator over the records of a file, which may be
// compressed with gzip or zlib. It verifies every checksum. An error gives the
// file and the record, counting from 1, and is the last thing yielded.
func ReadTFRecords(path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, filecheck.ExplainPath(path, tfrecord.Format, err))
			return
		}
		defer file.Close()
		r, err := decompressed(bufio.NewReaderSize(file, 64<<10))
		if err != nil {
			yield(nil, explainRecord(path, 1, err))
			return
		}
		head, err := r.Peek(filecheck.HeadSize)
		if err != nil && err != io.EOF && len(head) < tfrecord.HeaderSize {
			yield(nil, explainRecord(path, 1, err))
			return
		}
		if len(head) >= tfrecord.HeaderSize && !tfrecord.HasHeader(head) {
			yield(nil, filecheck.Explain(path, head, tfrecord.Format, errors.New("record 1 has no valid header")))
			return
		}
		for number := 1; ; number++ {
			record, err := tfrecord.Read(r)
			if err == io.EOF || !yield(record, explainRecord(path, number, err)) || err != nil {
				return
			}
		}
	}
}

func explainRecord(path string, number int, err error) error {
	switch err {
	case nil:
		return nil
	case io.ErrUnexpectedEOF:
		return fmt.Errorf("%s: record %d: the file is cut short: %w", path, number, err)
	}
	return fmt.Errorf("%s: record %d: %w", path, number, err)
}

// isZlib reports whether head starts with deflate's method, any window size, no
// dictionary, and the check value of these.
func isZlib(head []byte) bool {
	return len(head) >= 2 && head[0]&0x8f == 8 && head[1]&0x20 == 0 && binary.BigEndian.Uint16(head)%31 == 0
}

// decompressed tries a plain header first, since a record's length can look like either signature.
func decompressed(r *bufio.Reader) (*bufio.Reader, error) {
	head, _ := r.Peek(tfrecord.HeaderSize) // An error comes again at the next read.
	var inflated io.Reader
	var err error
	switch {
	case tfrecord.HasHeader(head):
		return r, nil
	case filecheck.Detect(head) == filecheck.Gzip:
		inflated, err = gzip.NewReader(r)
	case isZlib(head):
		inflated, err = zlib.NewReader(r)
	default:
		return r, nil
	}
	return bufio.NewReader(inflated), err
}

// TFRecordOptions are the settings of [WriteTFRecords].
type TFRecordOptions struct {
	_ compat.Growable

	// Gzip compresses the file. A path that ends in .gz implies it.
	Gzip bool
}

// WriteTFRecords writes the records to a file. If it fails, or records yields an
// error, whatever was at path is left as it was.
func WriteTFRecords(path string, records iter.Seq2[[]byte, error], o TFRecordOptions) error {
	if records == nil {
		return tf.Errorf(tf.InvalidArgument, "WriteTFRecords needs an iterator, but got nil")
	}
	write := func(w io.Writer) error {
		number := 0
		for record, err := range records {
			if number++; err == nil {
				err = tfrecord.Write(w, record)
			}
			if err != nil {
				return fmt.Errorf("%s: record %d: %w", path, number, err)
			}
		}
		return nil
	}
	if !o.Gzip && !strings.HasSuffix(path, ".gz") {
		return atomicfs.WriteFile(path, write)
	}
	return atomicfs.WriteFile(path, func(w io.Writer) error {
		compressor := gzip.NewWriter(w)
		if err := write(compressor); err != nil {
			return err
		}
		return compressor.Close()
	})
}
