package reference

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/cpu"
)

// listInstallation prints the versions of Python and of its packages, and Keras's settings, without importing them.
const listInstallation = `
import os, sys
print(sys.version, sys.prefix)
for folder in filter(os.path.isdir, sys.path):
    print(sorted(name for name in os.listdir(folder) if name.endswith((".dist-info", ".egg-info"))))
settings = os.path.join(os.environ.get("KERAS_HOME") or os.path.expanduser("~/.keras"), "keras.json")
if os.path.exists(settings):
    print(open(settings).read())
`

var (
	numericVariable = regexp.MustCompile(`^(TF_|KERAS_|XLA_|OMP_|KMP_|ONEDNN_|DNNL_|MKL_|OPENBLAS_|NPY_|CUDA_|NVIDIA_|PYTHON|LD_|LANG|LC_|TZ=)`)
	processorLine   = regexp.MustCompile(`(?m)^(vendor_id|model name|cache size|flags|Features|CPU part)\s*:.*`)
	importLine      = regexp.MustCompile(`(?m)^.*\b(import|__import__|import_module)\b.*`)
	word            = regexp.MustCompile(`\w+`)
)

// describeInstallation returns all that decides an answer apart from the call itself.
// It runs Python, so a missing reference fails even where every answer is cached.
var describeInstallation = sync.OnceValues(func() (string, error) {
	python, err := findPython()
	if err != nil {
		return "", err
	}
	return describe(python, startEnv)
})

func describe(python string, env []string) (string, error) {
	list := exec.Command(python, "-c", listInstallation)
	list.Env, list.Stderr = env, os.Stderr
	packages, err := list.Output()
	if err != nil {
		return "", fmt.Errorf("starting the Python reference: %w", err)
	}
	variables := slices.DeleteFunc(slices.Sorted(slices.Values(env)), func(v string) bool { return !numericVariable.MatchString(v) })
	cpuInfo, _ := os.ReadFile("/proc/cpuinfo") // Elsewhere, the features must do.
	processor := slices.Compact(slices.Sorted(slices.Values(processorLine.FindAllString(string(cpuInfo), -1))))
	return fmt.Sprintln(string(packages), variables, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), cpu.X86, cpu.ARM64, processor), nil
}

// scriptSources returns the text of a script and of the neighbours that it imports,
// at any remove. It fails for a script that may depend on other files beside it.
func scriptSources(script string) (sources []string, err error) {
	paths := []string{script}
	for i := 0; i < len(paths); i++ {
		text, err := os.ReadFile(paths[i])
		if err != nil {
			return nil, err
		}
		source := string(text)
		sources = append(sources, source)
		if strings.Contains(source, "__file__") || strings.Contains(source, "sys.path") {
			return nil, errors.New("the script looks for files by itself")
		}
		// Every word of the line is tried: a file too many does no harm.
		for _, name := range word.FindAllString(strings.Join(importLine.FindAllString(source, -1), " "), -1) {
			module := filepath.Join(filepath.Dir(script), name)
			if inPackage, _ := filepath.Glob(filepath.Join(module, "*.py")); inPackage != nil {
				return nil, errors.New("the script imports a package beside it")
			}
			if _, err := os.Stat(module + ".py"); err == nil && !slices.Contains(paths, module+".py") {
				paths = append(paths, module+".py")
			}
		}
	}
	return sources, nil
}
