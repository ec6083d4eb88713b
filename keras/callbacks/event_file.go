package callbacks

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/formats/tfrecord"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// eventFile is a file of TensorBoard's, made on first use.
type eventFile struct{ dir, path string }

func (f *eventFile) create() error {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	// TensorBoard reads a folder's files in the order of their names.
	now := time.Now()
	f.path = filepath.Join(f.dir, fmt.Sprintf("events.out.tfevents.%d.%09d.%d", now.Unix(), now.Nanosecond(), os.Getpid()))
	if err := os.WriteFile(f.path, nil, 0o666); err != nil {
		return err
	}
	return f.add(&tfpb.Event{What: &tfpb.Event_FileVersion{FileVersion: "brain.Event:2"}})
}

func (f *eventFile) write(step int64, values []*tfpb.Summary_Value) error {
	if len(values) == 0 {
		return nil
	}
	if f.path == "" {
		if err := f.create(); err != nil {
			return err
		}
	}
	return f.add(&tfpb.Event{Step: step, What: &tfpb.Event_Summary{Summary: &tfpb.Summary{Value: values}}})
}

func (f *eventFile) add(event *tfpb.Event) error {
	event.WallTime = float64(time.Now().UnixMicro()) / 1e6
	message, err := proto.Marshal(event)
	if err != nil {
		return err
	}
	var record bytes.Buffer // one write, so that a reader never sees half
	if err := tfrecord.Write(&record, message); err != nil {
		return err
	}
	return appendTo(f.path, func(w io.Writer) error {
		_, err := record.WriteTo(w)
		return err
	})
}
