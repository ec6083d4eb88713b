package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
)

const exportScript = "tests/bench/exports.py"

// exportsFolder is named for all that the exports depend on.
var exportsFolder = sync.OnceValues(func() (string, error) {
	script, scriptErr := os.ReadFile(exportScript)
	versions, versionsErr := versionsIn(*python)
	digest := sha256.Sum256(append(script, versions...))
	return filepath.Join(*exports, fmt.Sprintf("%x", digest[:6])), errors.Join(scriptErr, versionsErr)
})

// cachedExport returns the folder that exports.py writes for a model, and has that done if need be.
func cachedExport(model string) (string, error) {
	root, err := exportsFolder()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, model)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	log.Printf("exporting and converting %s, once, into %s", model, dir)
	return dir, atomicfs.WriteDir(dir, func(staged string) error {
		cmd := exec.Command(*python, exportScript, model, staged)
		cmd.Env = append(os.Environ(), peerSettings()...)
		if said, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", exportScript, err, said[max(0, len(said)-2000):])
		}
		return nil
	})
}
