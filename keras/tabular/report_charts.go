package tabular

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/xslices"
)

// The plotting area within a chart's picture, which report.html also knows.
const (
	chartLeft, chartRight = 62, 466
	chartTop, chartBottom = 12, 300
)

// A chart is laid out in the coordinates of its picture.
type chart struct {
	Title, Caption string
	X, Y           axis
	Lines          []chartLine
	Dots           []chartDot
	Bars           []chartBar
}

type chartLine struct{ Class, Legend, Points string }

type chartDot struct{ Class, X, Y, Radius, Tip string }

type chartBar struct{ X, Y, Width, Height, Tip string }

type axis struct {
	Name      string
	Ticks     []tick
	low, high float64
	from, to  float64 // where those are in the picture
}

type tick struct{ At, Text string }

func coordinate(x float64) string { return strconv.FormatFloat(x, 'f', 1, 64) }

func (a axis) place(x float64) float64 { return a.from + (x-a.low)/(a.high-a.low)*(a.to-a.from) }

func (a axis) at(x float64) string { return coordinate(a.place(x)) }

// A span is what an axis has to cover.
type span struct {
	name      string
	low, high float64
	whole     bool // Its ticks are whole numbers.
}

func spanOf(name string, values []float64) span {
	return span{name: name, low: slices.Min(values), high: slices.Max(values)}
}

// axis widens the span to round ticks.
func (s span) axis(from, to float64) axis {
	if size := max(math.Abs(s.low), math.Abs(s.high)); !(s.high-s.low > size*1e-9) {
		s.low, s.high = s.low-max(size/2, 1e-9), s.high+max(size/2, 1e-9)
	}
	rough := (s.high - s.low) / 6
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if factor*step >= rough {
			step *= factor
			break
		}
	}
	if s.whole {
		step = max(step, 1)
	}
	first, last := math.Floor(s.low/step+1e-9), math.Ceil(s.high/step-1e-9)
	a := axis{Name: s.name, low: first * step, high: last * step, from: from, to: to}
	for i := first; i <= last; i++ {
		a.Ticks = append(a.Ticks, tick{a.at(i * step), tickText(i*step, step)})
	}
	return a
}

func tickText(x, step float64) string {
	switch {
	case x == 0:
		return "0"
	case step >= 1e12 || step < 1e-5:
		return strconv.FormatFloat(x, 'g', 4, 64)
	case step >= 1e8:
		return tickText(x/1e9, step/1e9) + "G"
	case step >= 1e5:
		return tickText(x/1e6, step/1e6) + "M"
	case step >= 1e4:
		return tickText(x/1e3, step/1e3) + "k"
	}
	return strconv.FormatFloat(x, 'f', max(0, int(math.Ceil(-math.Log10(step)-1e-9))), 64)
}

func newChart(title, caption string, x, y span) chart {
	return chart{Title: title, Caption: caption, X: x.axis(chartLeft, chartRight), Y: y.axis(chartBottom, chartTop)}
}

func (c *chart) line(class, legend string, points ...point) {
	places := xslices.Map(points, func(p point) string { return c.X.at(p.x) + "," + c.Y.at(p.y) })
	c.Lines = append(c.Lines, chartLine{class, legend, strings.Join(places, " ")})
}

func (c *chart) dot(class string, p point, radius float64, tip string) {
	c.Dots = append(c.Dots, chartDot{class, c.X.at(p.x), c.Y.at(p.y), coordinate(radius), tip})
}

func (e *Evaluation) charts() (charts []chart) {
	if len(e.plots.roc) > 0 {
		charts = append(charts, e.rocChart())
	}
	if len(e.plots.calibration) > 0 {
		charts = append(charts, e.calibrationChart())
	}
	if len(e.plots.estimates) > 0 {
		charts = append(charts, e.estimatesChart(), e.residualsChart(), e.plots.residuals.chart())
	}
	return charts
}

func (e *Evaluation) rocChart() chart {
	caption := "Each class against the others, averaged."
	if _, binary := e.Metrics["f1"]; binary {
		caption = fmt.Sprintf("How many rows of “%s” are found at each rate of false alarms.", shortName(e.Classes[1].Name, 40))
	}
	c := newChart("ROC curve", caption+" The nearer the top left corner, the better.", span{name: "False positive rate", high: 1}, span{name: "True positive rate", high: 1})
	c.line("first", "Model, AUC "+formatMetric(e.Metrics["auc"]), e.plots.roc...)
	c.line("guide", "Chance", point{0, 0}, point{1, 1})
	return c
}

func (e *Evaluation) calibrationChart() chart {
	x, y := "Probability of the predicted class", "Share that was right"
	if _, binary := e.Metrics["f1"]; binary {
		class := shortName(e.Classes[1].Name, 24)
		x, y = "Probability of “"+class+"”", "Share that was “"+class+"”"
	}
	c := newChart("Calibration", "On the diagonal, a probability of 0.8 comes true 8 times in 10. Larger dots hold more rows.", span{name: x, high: 1}, span{name: y, high: 1})
	var points []point
	for _, bin := range e.plots.calibration {
		p := point{bin.sum / float64(bin.rows), float64(bin.hits) / float64(bin.rows)}
		points = append(points, p)
		c.dot("first", p, 2.5+9*math.Sqrt(float64(bin.rows)/float64(e.Rows)), fmt.Sprintf("%s rows: said %.3f, was %.3f", formatCount(bin.rows), p.x, p.y))
	}
	c.line("first", "Model", points...)
	c.line("guide", "Perfect", point{0, 0}, point{1, 1})
	return c
}

func (e *Evaluation) sampleNote() string {
	if shown := len(e.plots.estimates); shown < e.Rows {
		return fmt.Sprintf(" A sample of %s rows.", formatCount(shown))
	}
	return ""
}

func (c *chart) scatter(points []point) {
	for _, p := range points {
		c.dot("faint", p, 2.5, "")
	}
}

func xOf(p point) float64 { return p.x }
func yOf(p point) float64 { return p.y }

func (e *Evaluation) estimatesChart() chart {
	both := slices.Concat(xslices.Map(e.plots.estimates, xOf), xslices.Map(e.plots.estimates, yOf))
	c := newChart("Actual against predicted", "A perfect model is on the diagonal."+e.sampleNote(), spanOf("Predicted", both), spanOf("Actual", both))
	c.scatter(e.plots.estimates)
	c.line("guide", "", point{c.X.low, c.X.low}, point{c.X.high, c.X.high})
	return c
}

const residualName = "Actual − predicted"

func (e *Evaluation) residualsChart() chart {
	residuals := xslices.Map(e.plots.estimates, func(p point) point { return point{p.x, p.y - p.x} })
	c := newChart("Residuals", "A pattern here is something that the model has missed."+e.sampleNote(),
		spanOf("Predicted", xslices.Map(residuals, xOf)), spanOf(residualName, append(xslices.Map(residuals, yOf), 0)))
	c.scatter(residuals)
	c.line("guide", "", point{c.X.low, 0}, point{c.X.high, 0})
	return c
}

func (h histogram) chart() chart {
	c := newChart("Spread of the residuals", "The outermost bars also hold the rows beyond them.",
		span{name: residualName, low: h.low, high: -h.low}, span{name: "Rows", high: float64(slices.Max(h.counts)), whole: true})
	for i, count := range h.counts {
		from, top := h.low+float64(i)*h.step, c.Y.place(float64(count))
		c.Bars = append(c.Bars, chartBar{
			c.X.at(from), coordinate(top), coordinate(c.X.place(from+h.step) - c.X.place(from) - 1), coordinate(chartBottom - top),
			fmt.Sprintf("%s rows from %s to %s", formatCount(count), formatMetric(from), formatMetric(from+h.step)),
		})
	}
	return c
}

// trainingCharts has one for the loss, and then one for each other quantity.
func trainingCharts(t Training) (charts []chart) {
	const most = 12
	for _, name := range slices.Sorted(maps.Keys(t.Curves)) {
		if len(t.Curves[name]) == 0 || strings.HasPrefix(name, "val_") && len(t.Curves[name[len("val_"):]]) > 0 {
			continue
		}
		if charts = append(charts, trainingChart(t, name)); name == "loss" {
			charts[0], charts[len(charts)-1] = charts[len(charts)-1], charts[0]
		}
	}
	return charts[:min(len(charts), most)]
}

func trainingChart(t Training, name string) chart {
	trained, heldOut := t.Curves[name], t.Curves["val_"+name]
	epochs, title := max(len(trained), len(heldOut)), shortName(strings.ReplaceAll(name, "_", " "), 40)
	c := newChart(title, "", span{name: "Epoch", high: float64(epochs), whole: true}, spanOf(title, slices.Concat(trained, heldOut)))
	draw := func(class, legend string, curve []float64) {
		points := xslices.Map(xslices.Range(0, len(curve)), func(i int) point { return point{float64(i + 1), curve[i]} })
		if len(points) > 0 {
			c.line(class, legend, points...)
		}
		for i := 0; i < len(points) && epochs <= 40; i++ {
			c.dot(class, points[i], 2.5, fmt.Sprintf("Epoch %d: %s", i+1, formatMetric(curve[i])))
		}
	}
	draw("first", "Training", trained)
	draw("second", "Held out", heldOut)
	if best := float64(t.BestEpoch); t.BestEpoch > 0 && t.BestEpoch <= epochs {
		c.line("guide", fmt.Sprintf("Kept: epoch %d", t.BestEpoch), point{best, c.Y.low}, point{best, c.Y.high})
	}
	return c
}
