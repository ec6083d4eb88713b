package modelfile

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/tfgopher/tfgopher/internal/attachments"
	"github.com/tfgopher/tfgopher/internal/formats/hdf5"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

// A Snapshot is all that a file will hold. Later steps of training do not change it.
type Snapshot struct {
	Model  config.Dict       // only for an archive
	Assets map[string][]byte // only for an archive, by the layer's path and the file's name

	Attachments attachments.Files // only for an archive

	places []Place
	values Values
}

// NewSnapshot reads the variables, between two steps.
func NewSnapshot(places []Place) *Snapshot {
	s := &Snapshot{Assets: map[string][]byte{}, places: places, values: Values{}}
	var all []*tf.Variable
	for _, place := range places {
		if all = append(all, place.Variables...); place.Adapter != nil {
			all = append(all, place.Adapter.A, place.Adapter.B)
		}
	}
	held := stepwise.LockOf(all).RLock()
	for _, v := range all {
		if s.values[v] == nil {
			s.values[v] = stepwise.Share(v)
		}
	}
	held.Unlock()
	for _, place := range places {
		place.Adapter.MergeIn(s.values)
	}
	return s
}

// Close frees the values.
func (s *Snapshot) Close() { s.values.Close() }

// WriteWeights writes a .weights.h5 file.
func (s *Snapshot) WriteWeights(ctx context.Context, w io.Writer) error {
	root := &hdf5.Group{}
	for _, place := range s.places {
		group := root.Group(path.Join(place.Path, "vars"))
		group.SetAttr("name", hdf5.Text(place.Name))
		for i, v := range place.Variables {
			if err := s.values[v].Err(); err != nil {
				return err
			}
			group.SetDataset(datasetName(i, v), datasetOf(ctx, s.values[v]))
		}
	}
	return hdf5.Write(w, root)
}

// idfWeights is the one variable that Keras stores by name, where the others have numbers.
const idfWeights = "idf_weights"

func datasetName(position int, v *tf.Variable) string {
	if v.Name() == idfWeights {
		return idfWeights
	}
	return strconv.Itoa(position)
}

func datasetOf(ctx context.Context, t *tf.Tensor) hdf5.Dataset {
	dataset := hdf5.Dataset{Array: hdf5.Array{DType: hdf5.DType(t.DType().String()), Shape: t.Shape()}}
	if t.DType() == tf.BFloat16 {
		dataset.DType, dataset.Attrs = hdf5.Opaque16, map[string]hdf5.Array{"dtype": hdf5.Text("bfloat16")}
	}
	dataset.Stream = func(w io.Writer) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return host.Write(w, t)
	}
	return dataset
}

// saveTime is now, unless SOURCE_DATE_EPOCH asks for files that are the same in every run.
func saveTime() time.Time {
	if seconds, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64); err == nil {
		return time.Unix(seconds, 0).UTC()
	}
	return time.Now()
}

// WriteArchive writes a .keras file.
func (s *Snapshot) WriteArchive(ctx context.Context, w io.Writer) error {
	now := saveTime()
	files := map[string][]byte{}
	for name, data := range s.Assets {
		files[assetsFolder+name] = data
	}
	for name, data := range s.Attachments {
		files[attachmentsFolder+name] = data
	}
	metadata := config.Dict{"keras_version": fmt.Sprintf("%d.%d.0", written.major, written.minor), "date_saved": now.Format("2006-01-02@15:04:05")}
	for name, object := range map[string]config.Dict{metadataEntry: metadata, configEntry: writeMaskLosses(s.Model).(config.Dict)} {
		var err error
		if files[name], err = json.Marshal(object); err != nil {
			return err
		}
	}
	archive := zip.NewWriter(w)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: now})
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := create(name)
		if err != nil {
			return err
		}
		if _, err := entry.Write(files[name]); err != nil {
			return err
		}
	}
	entry, err := create(weightsEntry)
	if err != nil {
		return err
	}
	if err := s.WriteWeights(ctx, entry); err != nil {
		return err
	}
	return archive.Close()
}
