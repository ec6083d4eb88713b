package callbacks

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"

	"github.com/tfgopher/tfgopher/internal/filecheck"
	"github.com/tfgopher/tfgopher/internal/host"
	"github.com/tfgopher/tfgopher/internal/stepwise"
	"github.com/tfgopher/tfgopher/internal/tensorlist"
	"github.com/tfgopher/tfgopher/tf"
)

// A backup is a zip file, which gives each part a checksum: the manifest, then
// each variable's bytes under its number.
const (
	backupVersion = 1
	manifestName  = "manifest.json"
	maxManifest   = 64 << 20
)

var errNoBackup = errors.New("there is no backup")

type manifest struct {
	Version   int             `json:"version"`
	Epoch     int             `json:"epoch"`
	Step      int             `json:"step"`
	Seed      int64           `json:"seed"`
	Monitors  []*monitorState `json:"watches"`
	Variables []layout        `json:"variables"`
}

type layout struct {
	Name  string   `json:"name"`
	DType string   `json:"dtype"`
	Shape tf.Shape `json:"shape"`
}

func (r *Run) backedUp() []*tf.Variable { return slices.Concat(r.State, r.copies) }

func writeBackup(w io.Writer, run *Run, epoch, step int) error {
	m := manifest{Version: backupVersion, Epoch: epoch, Step: step, Seed: run.Seed, Monitors: run.monitors}
	archive := zip.NewWriter(w)
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	}
	values := stepwise.Read(run.backedUp())
	defer tensorlist.CloseAll(values)
	for i, v := range run.backedUp() {
		m.Variables = append(m.Variables, layout{v.Name(), v.DType().String(), v.Shape()})
		part, err := create(strconv.Itoa(i))
		if err == nil {
			err = host.Write(part, values[i])
		}
		if err != nil {
			return fmt.Errorf("backing up %q: %w", v.Name(), err)
		}
	}
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	part, err := create(manifestName)
	if err != nil {
		return err
	}
	if _, err := part.Write(data); err != nil {
		return err
	}
	return archive.Close()
}

// restoreBackup changes nothing unless the whole backup is sound and fits the run.
func restoreBackup(path string, run *Run) error {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errNoBackup
	} else if err != nil {
		return filecheck.ExplainPath(path, filecheck.Zip, err)
	}
	defer archive.Close()
	m, err := readManifest(archive, run)
	if err != nil {
		return err
	}
	variables := run.backedUp()
	values := make([]*tf.Tensor, len(variables))
	for i, v := range variables {
		data, err := readPart(archive, strconv.Itoa(i), v.Shape().Size()*v.DType().Size())
		if err == nil {
			values[i] = tf.FromBytes(v.DType(), data, v.Shape()...)
			defer values[i].Close()
			err = values[i].Err()
		}
		if err != nil {
			return fmt.Errorf("variable %q: %w", v.Name(), err)
		}
	}
	if err := stepwise.Assign(variables, values); err != nil {
		return err
	}
	for i, saved := range m.Monitors {
		*run.monitors[i] = *saved
	}
	run.Epoch, run.Step, run.Seed = m.Epoch, m.Step, m.Seed
	return nil
}

func readManifest(archive fs.FS, run *Run) (m manifest, err error) {
	data, err := readPart(archive, manifestName, maxManifest)
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(data, &m)
	variables := run.backedUp()
	switch {
	case m.Version > backupVersion:
		return m, invalid("it has the format version %d, and this library reads %d", m.Version, backupVersion)
	case err != nil:
		return m, err
	case m.Version < 1 || m.Epoch < 0 || m.Step < 0 || slices.Contains(m.Monitors, nil):
		return m, invalid("its manifest is damaged")
	case len(m.Variables) != len(variables) || len(m.Monitors) != len(run.monitors):
		return m, invalid("it holds %d variables and %d monitors, and this run has %d and %d",
			len(m.Variables), len(m.Monitors), len(variables), len(run.monitors))
	}
	for i, v := range variables {
		if saved := m.Variables[i]; saved.DType != v.DType().String() || !slices.Equal(saved.Shape, v.Shape()) {
			return m, invalid("it holds %q as %s %v, where this run has %q as %v %v",
				saved.Name, saved.DType, saved.Shape, v.Name(), v.DType(), v.Shape())
		}
	}
	return m, nil
}

func readPart(archive fs.FS, name string, limit int) ([]byte, error) {
	part, err := archive.Open(name)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	if info, err := part.Stat(); err != nil || uint64(info.Size()) > uint64(limit) {
		return nil, cmp.Or(err, invalid("its part %q is longer than %d bytes", name, limit))
	}
	return io.ReadAll(part) // It gives no more than the size that it claims.
}
