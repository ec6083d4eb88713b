package pyscript

import (
	"go/format"
	"os"
)

// WriteGo runs a script that prints Go source, and writes that to path, formatted.
func WriteGo(root, script, path string) error {
	source, err := Output(root, script)
	if err != nil {
		return err
	}
	if source, err = format.Source(source); err != nil {
		return err
	}
	return os.WriteFile(path, source, 0o644)
}
