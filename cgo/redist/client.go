package redist

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfgopher/tfgopher/third_party/pins"
)

// command prepares a run of a package client, or of another program of the user's.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second // A wrapper script's children may outlive it.
	return cmd
}

// output runs cmd. Its error has the end of what the program complained of.
func output(cmd *exec.Cmd) (string, error) {
	const mostLines = 6
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		lines := slices.DeleteFunc(strings.Split(stderr.String(), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
		return "", fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(strings.Join(lines[max(len(lines)-mostLines, 0):], " ")), " "))
	}
	return string(out), nil
}

var networkComplaint = regexp.MustCompile(`(?i)no matching distribution|not found in|connect|proxy|certificate|timed out|HTTP (error|status)`)

// runDownload runs a client that fetches pin. The growth of dir shows its progress.
func runDownload(j job, client string, cmd *exec.Cmd, pin pins.File, dir string) error {
	m := j.step("downloading "+pin.Name, pin.Size)
	finished := make(chan error, 1)
	go func() {
		_, err := output(cmd)
		finished <- err
	}()
	for {
		select {
		case <-time.After(200 * time.Millisecond):
			m.set(max(m.state.Done, min(bytesUnder(dir), pin.Size)))
		case err := <-finished:
			switch {
			case j.ctx.Err() != nil:
				return j.ctx.Err()
			case err == nil:
				m.set(pin.Size)
				return nil
			case networkComplaint.MatchString(err.Error()):
				return fmt.Errorf("%s failed: %w; check %s's index and proxy, or use --from", client, err, client)
			}
			return fmt.Errorf("%s failed: %w; --from installs a copy that you have fetched", client, err)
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

// A wheelName is the parts of PROJECT-VERSION-PYTHON-ABI-PLATFORM[.PLATFORM].whl.
type wheelName struct {
	requirement   string
	cpython       string // such as "311", or empty if any Python will do
	abi, platform string
}

func parseWheelName(name string) wheelName {
	parts := strings.Split(strings.TrimSuffix(name, ".whl"), "-")
	w := wheelName{requirement: parts[0] + "==" + parts[1], abi: parts[3]}
	if version, ok := strings.CutPrefix(parts[2], "cp"); ok {
		w.cpython = version
	}
	w.platform, _, _ = strings.Cut(parts[4], ".")
	return w
}
