package keras

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/tfgopher/tfgopher/internal/naming"
	"github.com/tfgopher/tfgopher/keras/callbacks"
)

const (
	redrawEvery = 100 * time.Millisecond
	barWidth    = 20
	eraseLine   = "\r\x1b[K"
)

// progress shows how training goes. A failure to write does not stop the training.
type progress struct {
	out           io.Writer
	columns       int // of the terminal, or 0 if out is none
	steps         int // in an epoch, or 0 if unknown
	began, drawn  time.Time
	barIsOnScreen bool
}

func newProgress(out io.Writer, steps int) *progress {
	if out == nil {
		out = os.Stderr
	}
	p := &progress{out: out, steps: steps}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		if p.columns, _, _ = term.GetSize(int(file.Fd())); p.columns <= 0 {
			p.columns = 80
		}
	}
	return p
}

func (p *progress) begin() { p.began = time.Now() }

// due reports whether it is time to draw the bar.
func (p *progress) due() bool { return p.columns > 0 && time.Since(p.drawn) >= redrawEvery }

func (p *progress) draw(run *callbacks.Run) {
	position := fmt.Sprintf("step %d", run.Step)
	if p.steps > 0 {
		done := min(run.Step*barWidth/p.steps, barWidth)
		position = fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("=", done), strings.Repeat(" ", barWidth-done), run.Step, p.steps)
	}
	// A line that wraps could not be erased.
	line := []rune(p.line(run, position))
	_, _ = fmt.Fprint(p.out, eraseLine, string(line[:min(len(line), p.columns-1)]))
	p.drawn, p.barIsOnScreen = time.Now(), true
}

func (p *progress) clear() {
	if p.barIsOnScreen {
		_, _ = fmt.Fprint(p.out, eraseLine)
	}
	p.barIsOnScreen = false
}

func (p *progress) end(run *callbacks.Run) {
	p.clear()
	p.steps = run.Step
	_, _ = fmt.Fprintln(p.out, p.line(run, fmt.Sprintf("step %d", run.Step)))
}

func (p *progress) line(run *callbacks.Run, position string) string {
	var line strings.Builder
	fmt.Fprintf(&line, "Epoch %d/%d  %s  %.1fs", run.Epoch+1, run.Epochs, position, time.Since(p.began).Seconds())
	for _, name := range slices.Sorted(maps.Keys(run.Logs)) {
		fmt.Fprintf(&line, "  %s: %.4g", naming.Printable(name), run.Logs[name])
	}
	return line.String()
}
