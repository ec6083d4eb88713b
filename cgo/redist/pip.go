package redist

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

// pip is the command line that starts the user's pip, whose own configuration
// chooses the index, proxy and credentials.
type pip []string

func findPip(ctx context.Context) (pip, bool) {
	for _, p := range []pip{{"python3", "-m", "pip"}, {"pip3"}, {"pip"}} {
		if p.command(ctx, "--version").Run() == nil {
			return p, true
		}
	}
	return nil, false
}

func (p pip) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p[0], slices.Concat(p[1:], args)...)
	cmd.WaitDelay = time.Second // A wrapper script's children may outlive it.
	return cmd
}

// selectWheel returns the arguments with which pip takes this very wheel,
// whatever Python runs it.
func selectWheel(name string) []string {
	// PROJECT-VERSION-PYTHON-ABI-PLATFORM[.PLATFORM].whl
	parts := strings.Split(strings.TrimSuffix(name, ".whl"), "-")
	args := []string{"--only-binary=:all:", "--no-deps", "--implementation=cp"}
	if version, ok := strings.CutPrefix(parts[2], "cp"); ok {
		args = append(args, "--python-version="+version, "--abi="+parts[3])
	}
	platform, _, _ := strings.Cut(parts[4], ".")
	return append(args, "--platform="+platform, parts[0]+"=="+parts[1])
}

func (p pip) fetch(j job, pin pins.File, dir string) error {
	args := []string{"download", "--quiet", "--no-input", "--disable-pip-version-check", "--no-cache-dir", "--dest=" + dir}
	cmd := p.command(j.ctx, append(args, selectWheel(pin.Name)...)...)
	// With pip's temporary files in dir, its size is the progress.
	cmd.Env = append(os.Environ(), "TMPDIR="+dir)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr

	m := j.step("downloading "+pin.Name, pin.Size)
	finished := make(chan error, 1)
	go func() { finished <- cmd.Run() }()
	for {
		select {
		case <-time.After(200 * time.Millisecond):
			m.set(max(m.state.Done, min(bytesUnder(dir), pin.Size)))
		case err := <-finished:
			if j.ctx.Err() != nil {
				return j.ctx.Err()
			}
			if err != nil {
				lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
				return fmt.Errorf("pip failed (%w): %s; check pip's index and proxy, or use --from", err, lines[len(lines)-1])
			}
			m.set(pin.Size)
			return nil
		}
	}
}

func bytesUnder(dir string) (total int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	})
	return total
}
