package tabular

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/tfgopher/tfgopher/internal/formats/table"
	"github.com/tfgopher/tfgopher/internal/naming"
)

// A progress shows how far a pass is: in one line that changes on a terminal, and elsewhere in a new line now and then.
// A failure to write does not stop the pass.
type progress struct {
	out         io.Writer
	doing       string
	onTerminal  bool
	start, last time.Time
	drawn       bool
}

func newProgress(out io.Writer, doing string) *progress {
	p := &progress{out: cmp.Or[io.Writer](out, os.Stderr), doing: doing, start: time.Now(), last: time.Now()}
	file, ok := p.out.(*os.File)
	p.onTerminal = ok && term.IsTerminal(int(file.Fd()))
	return p
}

func (p *progress) show(fraction float64, done string) {
	const barWidth = 20
	pause := 5 * time.Second
	if p.onTerminal {
		pause = 200 * time.Millisecond
	}
	if time.Since(p.last) < pause || fraction <= 0 {
		return
	}
	p.last = time.Now()
	left := time.Duration(float64(time.Since(p.start)) * (1 - fraction) / fraction).Round(time.Second)
	state := fmt.Sprintf("%.0f%%, %s, about %v left", 100*fraction, done, left)
	if p.drawn = p.onTerminal; p.drawn {
		_, _ = fmt.Fprintf(p.out, "\r%s [%-*s] %s\x1b[K", p.doing, barWidth, strings.Repeat("=", int(fraction*barWidth)), state)
	} else {
		_, _ = fmt.Fprintf(p.out, "%s: %s\n", p.doing, state)
	}
}

// rowsOf reads a table, and shows how far that is.
func (p *progress) rowsOf(ctx context.Context, t *Table) iter.Seq2[table.Row, error] {
	return func(yield func(table.Row, error) bool) {
		defer p.clear()
		rows := 0
		for row, err := range t.source.RowsWithProgress(ctx, func(fraction float64) { p.show(fraction, countOf(rows, "row")) }) {
			if rows++; !yield(row, err) {
				return
			}
		}
	}
}

func (p *progress) clear() {
	if p.drawn {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K")
	}
	p.drawn = false
}

func (p *progress) note(lines ...string) {
	p.clear()
	for _, line := range lines {
		_, _ = fmt.Fprintln(p.out, naming.Printable(line))
	}
}
