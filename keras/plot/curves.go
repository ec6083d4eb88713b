package plot

import (
	"cmp"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	gonum "gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	_ "gonum.org/v1/plot/vg/vgimg" // registers png
	_ "gonum.org/v1/plot/vg/vgsvg" // registers svg

	"github.com/tfgopher/tfgopher/internal/atomicfs"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/tf"
)

const (
	panelWidth, panelHeight = 12 * vg.Centimeter, 8 * vg.Centimeter
	panelsPerRow            = 3
	maxPanels               = 60
)

// CurvesOptions are the settings of [Curves].
type CurvesOptions struct {
	// Logs names what to draw, without "val_". The default is all, with the loss first.
	Logs []string
}

func invalid(format string, args ...any) error { return tf.Errorf(tf.InvalidArgument, format, args...) }

// Curves writes a .png or .svg file with a panel for each log, which shows
// training and validation by epoch. Values that are not finite are left out.
func Curves(path string, history keras.History, options CurvesOptions) error {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if format != "png" && format != "svg" {
		return invalid("the path must end in .png or .svg, got %q", path)
	}
	known := logNames(history)
	if len(known) == 0 || len(history.Epochs) != len(history.Logs) {
		return invalid("the history needs logs for each of its epochs, and has %d epochs and the logs %q", len(history.Epochs), known)
	}
	names := options.Logs
	if len(names) == 0 {
		names = known
	}
	if len(names) > maxPanels {
		return invalid("%d logs are past the limit of %d panels; choose some with Logs", len(names), maxPanels)
	}
	tiles := draw.Tiles{Cols: min(len(names), panelsPerRow), Rows: (len(names) + panelsPerRow - 1) / panelsPerRow}
	canvas, err := draw.NewFormattedCanvas(vg.Length(tiles.Cols)*panelWidth, vg.Length(tiles.Rows)*panelHeight, format)
	if err != nil {
		return err
	}
	for i, name := range names {
		if !slices.Contains(known, name) {
			return invalid("there is no log %q; the logs are %q", name, known)
		}
		p, err := panel(history, name)
		if err != nil {
			return err
		}
		const margin = 3 * vg.Millimeter
		p.Draw(draw.Crop(tiles.At(draw.New(canvas), i%tiles.Cols, i/tiles.Cols), margin, -margin, margin, -margin))
	}
	return atomicfs.WriteFile(path, func(w io.Writer) error {
		_, err := canvas.WriteTo(w)
		return err
	})
}

func logNames(history keras.History) []string {
	rank := map[string]int{}
	for _, logs := range history.Logs {
		for name := range logs {
			if name = strings.TrimPrefix(name, "val_"); name == "loss" {
				rank[name] = -1
			} else {
				rank[name] = 0
			}
		}
	}
	return slices.SortedFunc(maps.Keys(rank), func(a, b string) int { return cmp.Or(rank[a]-rank[b], strings.Compare(a, b)) })
}

func panel(history keras.History, name string) (*gonum.Plot, error) {
	p := gonum.New()
	p.Title.Text, p.X.Label.Text = printable(name), "epoch"
	p.X.Tick.Marker = gonum.TickerFunc(epochTicks)
	p.Add(plotter.NewGrid())
	for i, series := range []struct{ label, log string }{{"training", name}, {"validation", "val_" + name}} {
		var points plotter.XYs
		for j, logs := range history.Logs {
			if y, ok := logs[series.log]; ok && math.Abs(y) <= math.MaxFloat32 {
				points = append(points, plotter.XY{X: float64(history.Epochs[j] + 1), Y: y})
			}
		}
		if len(points) == 0 {
			continue
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		line.Color, dots.Color = plotutil.DarkColors[2-2*i], plotutil.DarkColors[2-2*i]
		dots.Shape, dots.Radius = draw.CircleGlyph{}, 1.5
		p.Add(line, dots)
		p.Legend.Add(series.label, line)
		p.Legend.Top = points[len(points)-1].Y < points[0].Y // where the curve does not end
	}
	return p, nil
}

// epochTicks marks whole numbers alone.
func epochTicks(low, high float64) (ticks []gonum.Tick) {
	stride := math.Max(1, math.Ceil((high-low)/8))
	for x := math.Ceil(low/stride) * stride; x <= high; x += stride {
		ticks = append(ticks, gonum.Tick{Value: x, Label: strconv.Itoa(int(x))})
	}
	return ticks
}

// printable replaces what neither XML nor a label can hold.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
