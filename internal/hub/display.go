package hub

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tfgopher/tfgopher/internal/naming"
)

// smallestShown keeps configs and the like off the display.
const smallestShown = 1 << 20

// A display prints a line for each large download and, on a terminal, a bar below it.
type display struct {
	out   io.Writer
	quiet bool
}

func newDisplay(out io.Writer, quiet bool) display {
	if out == nil {
		out = os.Stderr
	}
	return display{out, quiet}
}

func (d display) note(line string) { _, _ = fmt.Fprintln(d.out, naming.Printable(line)) }

// A meter shows one download. Its zero value shows nothing.
type meter struct{ bar *progressbar.ProgressBar }

func (d display) begin(name string, size int64) meter {
	if d.quiet || size < smallestShown {
		return meter{}
	}
	d.note(fmt.Sprintf("downloading %s (%.1f MB)", name, float64(size)/1e6))
	if f, ok := d.out.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return meter{}
	}
	return meter{progressbar.NewOptions64(size, progressbar.OptionSetWriter(d.out), progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())}
}

func (m meter) show(done int64) {
	if m.bar != nil {
		_ = m.bar.Set64(done)
	}
}

func (m meter) end() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
