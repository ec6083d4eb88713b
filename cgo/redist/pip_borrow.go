package redist

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// listWheelFolders prints where Python keeps the pip that it gives to new virtual environments.
const listWheelFolders = `
import os, sysconfig
print(os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"))
print(sysconfig.get_config_var("WHEEL_PKG_DIR") or "")
`

// borrowPip returns a pip for a Python that has none installed. It runs straight from pip's
// wheel: Python's own, or else the system's package, which is fetched into scratch.
func borrowPip(j job, scratch string) (pip, error) {
	folders, err := output(command(j.ctx, "python3", "-c", listWheelFolders))
	if err != nil {
		return nil, errors.New("python3 does not run")
	}
	for folder := range strings.Lines(folders) {
		if p, ok := pipIn(j, strings.TrimSpace(folder)); ok {
			return p, nil
		}
	}
	if err := unpackDebianPackage(j, "python3-pip-whl", scratch); err != nil {
		return nil, fmt.Errorf("python3 has no pip, and apt gives none: %w", err)
	}
	if p, ok := pipIn(j, filepath.Join(scratch, "usr", "share", "python-wheels")); ok {
		return p, nil
	}
	return nil, errors.New("python3 cannot run the pip that apt gives")
}

func pipIn(j job, folder string) (pip, bool) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		p := pip{"python3", filepath.Join(folder, entry.Name(), "pip")}
		if isWheel, _ := filepath.Match("pip-*.whl", entry.Name()); isWheel && p.runs(j.ctx) {
			return p, true
		}
	}
	return nil, false
}

// unpackDebianPackage has apt fetch and verify a package from the machine's own sources. Its
// lists are kept in dir and its hooks are off, so this needs no root and changes nothing else.
func unpackDebianPackage(j job, name, dir string) error {
	settings := filepath.Join(dir, "apt.conf")
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "lists", "partial"), 0o755), os.WriteFile(settings, fmt.Appendf(nil, `
Dir::State::Lists "%s/lists";
Dir::Cache "%[1]s";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
`, dir), 0o644))
	if err != nil {
		return err
	}
	j.step("fetching pip with apt, for this install only", 0)
	for _, args := range [][]string{{"update"}, {"download", name}} {
		apt := command(j.ctx, "apt-get", append([]string{"--quiet", "--config-file", settings}, args...)...)
		apt.Dir = dir
		if _, err := output(apt); err != nil {
			return err
		}
	}
	packages, _ := filepath.Glob(filepath.Join(dir, name+"_*.deb"))
	if len(packages) == 0 {
		return errors.New("nothing was downloaded")
	}
	_, err = output(command(j.ctx, "dpkg-deb", "--extract", packages[0], dir))
	return err
}
