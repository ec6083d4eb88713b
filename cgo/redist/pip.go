package redist

import (
	"context"
	"os/exec"
	"slices"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

// pip is the command line that starts a pip. The user's configuration of pip
// chooses the index, proxy and credentials.
type pip []string

func findPip(ctx context.Context) (pip, bool) {
	for _, p := range []pip{{"python3", "-m", "pip"}, {"pip3"}, {"pip"}} {
		if p.runs(ctx) {
			return p, true
		}
	}
	return nil, false
}

func (p pip) runs(ctx context.Context) bool { return p.command(ctx, "--version").Run() == nil }

func (p pip) command(ctx context.Context, args ...string) *exec.Cmd {
	return command(ctx, p[0], slices.Concat(p[1:], args)...)
}

func (p pip) fetch(j job, pin pins.File, dir string) error {
	env, err := p.environment(j.ctx)
	if err != nil {
		return err
	}
	// With the wheel's tags, pip takes this very file, whatever Python runs it.
	wheel := parseWheelName(pin.Name)
	cmd := p.command(j.ctx, "download", "--quiet", "--no-input", "--disable-pip-version-check", "--no-cache-dir", "--dest="+dir,
		"--only-binary=:all:", "--no-deps", "--implementation=cp", "--platform="+wheel.platform, wheel.requirement)
	if wheel.cpython != "" {
		cmd.Args = append(cmd.Args, "--python-version="+wheel.cpython, "--abi="+wheel.abi)
	}
	cmd.Env = append(env, "TMPDIR="+dir)
	return runDownload(j, "pip", cmd, pin, dir)
}
