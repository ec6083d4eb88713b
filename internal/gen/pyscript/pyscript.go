// Package pyscript runs the generators' scripts in the pinned reference Python.
package pyscript

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Output runs the source text script and returns what it prints. Root is the
// root of the repository.
func Output(root, script string, args ...string) ([]byte, error) {
	python, err := output(filepath.Join(root, "scripts", "reference"))
	if err != nil {
		return nil, fmt.Errorf("finding the reference Python: %w", err)
	}
	return output(strings.TrimSpace(string(python)), append([]string{"-c", script}, args...)...)
}

func output(name string, args ...string) ([]byte, error) {
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), "TF_CPP_MIN_LOG_LEVEL=3")
	cmd.Stderr = os.Stderr
	return cmd.Output()
}
