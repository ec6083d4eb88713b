package api

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/reference"
)

const trialVersion = "v0.0.1"

// commandOutput runs a command in the user's environment, without the settings of tests, plus extra variables.
func commandOutput(t *testing.T, dir string, extra []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GOFLAGS=") || strings.HasPrefix(v, "TFGOPHER_TEST_") || strings.HasPrefix(v, "CGO_")
	}), extra...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// publish puts the tracked files into a folder that serves as a GOPROXY, and into a git repository with a tag.
func publish(t *testing.T) (proxy, repository string) {
	proxy, repository = t.TempDir(), t.TempDir()
	write := func(path string, content []byte) {
		succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
		succeed(t, os.WriteFile(path, content, 0o644))
	}
	versions := filepath.Join(proxy, modulePath, "@v")
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	// A proxy leaves out the benchmark's own module.
	for name := range strings.SplitSeq(commandOutput(t, "../..", nil, "git", "ls-files", ":!tests/bench/gomlx"), "\n") {
		content, err := os.ReadFile(filepath.Join("../..", name))
		succeed(t, err)
		entry, err := archive.Create(modulePath + "@" + trialVersion + "/" + name)
		succeed(t, err)
		_, err = entry.Write(content)
		succeed(t, err)
		write(filepath.Join(repository, name), content)
		if name == "go.mod" {
			write(filepath.Join(versions, trialVersion+".mod"), content)
		}
	}
	succeed(t, archive.Close())
	write(filepath.Join(versions, trialVersion+".zip"), zipped.Bytes())
	write(filepath.Join(versions, trialVersion+".info"), fmt.Appendf(nil, `{"Version": %q}`, trialVersion))
	write(filepath.Join(versions, "list"), []byte(trialVersion+"\n"))

	for _, args := range [][]string{{"init", "-q"}, {"add", "-f", "."}, {"commit", "-qm", "Trial"}, {"tag", trialVersion}} {
		commandOutput(t, repository, nil, append([]string{"git", "-c", "user.name=Trial", "-c", "user.email=trial@example.com"}, args...)...)
	}
	return proxy, repository
}

func TestANewModuleTrainsExportsAndPredicts(t *testing.T) {
	if !reference.Full() {
		t.Skip("compiles everything again; set TFGOPHER_TEST_FULL=1")
	}
	proxy, repository := publish(t)
	commandOutput(t, "../..", nil, "go", "mod", "download")
	dependencies := "file://" + filepath.Join(commandOutput(t, "../..", nil, "go", "env", "GOMODCACHE"), "cache", "download")
	cache := t.TempDir()

	// These variables only stand in for a published module. Nothing is fetched from the network.
	for name, source := range map[string][]string{
		"zip": {"GOPROXY=file://" + proxy + "," + dependencies},
		"git": {
			"GOPROXY=" + dependencies, "GONOPROXY=" + modulePath, "GIT_ALLOW_PROTOCOL=file",
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			env := append(source, "GOSUMDB=off", "GOMODCACHE="+cache, "GOBIN="+dir)
			defer commandOutput(t, dir, env, "go", "clean", "-modcache")
			succeed(t, os.CopyFS(dir, os.DirFS("../../examples/digits")))
			commandOutput(t, dir, env, "go", "mod", "init", "example.com/digits")
			commandOutput(t, dir, env, "go", "get", modulePath+"/keras@"+trialVersion)
			commandOutput(t, dir, env, "go", "build")
			commandOutput(t, dir, env, "go", "install", modulePath+"/cmd/tfgopher@"+trialVersion)

			if out := commandOutput(t, dir, nil, "./digits", "-out", "model"); !strings.Contains(out, "held-out digits") {
				t.Errorf("the program printed:\n%s", out)
			}
			if out := commandOutput(t, dir, nil, "./tfgopher", "inspect", "model"); !strings.Contains(out, "serving_default") {
				t.Errorf("the command printed:\n%s", out)
			}
		})
	}
}
