package reference

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

//go:embed driver.py
var driver string

// The package's folder and the environment, taken before any test changes them.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

var findPython = sync.OnceValues(func() (string, error) {
	if python := os.Getenv("TFGOPHER_TEST_PYTHON"); python != "" {
		return python, nil
	}
	locate := exec.Command("go", "env", "GOMOD")
	locate.Dir = startDir
	goMod, err := locate.Output()
	if err != nil {
		return "", fmt.Errorf("finding the module's root: %w", err)
	}
	setup := exec.Command(filepath.Join(filepath.Dir(strings.TrimSpace(string(goMod))), "scripts", "reference"))
	setup.Env, setup.Stderr = startEnv, os.Stderr
	python, err := setup.Output()
	if err != nil {
		return "", fmt.Errorf("scripts/reference: %w", err)
	}
	return strings.TrimSpace(string(python)), nil
})

type request struct {
	Dir      string          `json:"dir"`
	Script   string          `json:"script"`
	Function string          `json:"function"`
	Args     json.RawMessage `json:"args"`
	paths    []string        // the absolute ones in Args
}

// process is a running driver.py. It ends when its standard input closes, and so
// with the test binary.
type process struct {
	cmd      *exec.Cmd
	requests io.Writer
	answers  *bufio.Reader
	output   *os.File // what Python printed
}

var shared struct {
	sync.Mutex
	process *process
}

func start() (*process, error) {
	python, err := findPython()
	if err != nil {
		return nil, err
	}
	output, err := os.CreateTemp("", "reference")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(python, "-c", driver)
	cmd.Env, cmd.Stderr = startEnv, output
	requests, inErr := cmd.StdinPipe()
	answers, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, os.Remove(output.Name())); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting the Python reference: %w", err)
	}
	return &process{cmd, requests, bufio.NewReader(answers), output}, nil
}

// ask returns the function's result and what Python printed meanwhile.
func ask(r request) (result json.RawMessage, printed string, err error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.process == nil {
		if shared.process, err = start(); err != nil {
			return nil, "", err
		}
	}
	p := shared.process
	from, _ := p.output.Seek(0, io.SeekCurrent)
	var line []byte
	if err = json.NewEncoder(p.requests).Encode(r); err == nil {
		line, err = p.answers.ReadBytes('\n')
	}
	const mostShown = 16 << 10
	to, _ := p.output.Seek(0, io.SeekCurrent)
	from = max(from, to-mostShown)
	text, _ := io.ReadAll(io.NewSectionReader(p.output, from, to-from))
	if err != nil {
		shared.process = nil
		return nil, string(text), fmt.Errorf("the Python process ended: %w", errors.Join(p.cmd.Wait(), p.output.Close(), err))
	}
	var answer struct {
		Result    json.RawMessage
		Traceback string
	}
	if err = json.Unmarshal(line, &answer); err == nil && answer.Traceback != "" {
		err = errors.New(answer.Traceback)
	}
	return answer.Result, string(text), err
}
