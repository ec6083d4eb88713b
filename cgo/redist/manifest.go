package redist

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const manifestName = "install.json"

// An origin identifies what an install was made from.
type origin struct {
	Name     string `json:"name"`
	Digest   string `json:"digest"`
	Verified bool   `json:"verified"`
}

// A manifest lets later runs notice a lost or shortened file, on which the
// dynamic loader would crash the process.
type manifest struct {
	Origin origin           `json:"origin"`
	Sizes  map[string]int64 `json:"sizes"`
}

func writeManifest(dir string, m manifest) error {
	data, err := json.MarshalIndent(m, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, manifestName), data, 0o644)
}

// installedIn describes the install in dir, if it is whole.
func installedIn(dir string) (Library, origin, error) {
	m, err := checkedManifest(dir)
	if err != nil {
		return Library{}, origin{}, err
	}
	lib, err := libraryAt(dir)
	if err != nil {
		return Library{}, origin{}, err
	}
	lib.Source, lib.Verified = m.Origin.Name, m.Origin.Verified
	return lib, m.Origin, nil
}

func checkedManifest(dir string) (manifest, error) {
	var m manifest
	path := filepath.Join(dir, manifestName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf("looked in %s", dir)
	}
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("%s: %w", path, err)
	}
	for name, size := range m.Sizes {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err != nil {
			return m, err
		}
		if info.Size() != size {
			return m, fmt.Errorf("%s has %d bytes, and had %d", path, info.Size(), size)
		}
	}
	return m, nil
}
