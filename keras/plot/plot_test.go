package plot_test

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/plot"
)

func ExampleGraph() {
	model, err := keras.Sequential(keras.Input(4), &layers.Dense{Base: layers.Base{Name: `a "head"`}, Units: 2})
	if err == nil {
		err = plot.Graph(os.Stdout, model)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// digraph model {
	//   node [shape=box];
	//   n0 [label="Input"];
	//   output0 [shape=plaintext];
	//   n1 [label="a \"head\"\nDense"];
	//   n1 -> output0 [label=" [?, 2]"];
	//   n0 -> n1 [label=" [?, 4]"];
	// }
}

const oddName = "<a & b>"

var history = keras.History{
	Epochs: []int{0, 1, 2},
	Logs: []map[string]float64{
		{"loss": 3, oddName: 0.5}, {"loss": 2, "val_loss": 2.5, oddName: math.NaN()}, {"loss": 1, "val_loss": 2, oddName: 0.5},
	},
}

func draw(t *testing.T, name string) []byte {
	path := filepath.Join(t.TempDir(), name)
	if err := plot.Curves(path, history, plot.CurvesOptions{}); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestCurvesAsPNG(t *testing.T) {
	picture, err := png.Decode(bytes.NewReader(draw(t, "curves.png")))
	if err != nil {
		t.Fatal(err)
	}
	if size := picture.Bounds().Size(); size.X < 2*size.Y {
		t.Errorf("the size is %v, want two panels side by side", size)
	}
}

func TestCurvesAsSVGKeepNamesAsText(t *testing.T) {
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(draw(t, "curves.svg"), &svg); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"loss", oddName, "training", "validation"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("%q is not among %q", want, svg.Texts)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "curves")
	for want, err := range map[string]error{
		".png or .svg":  plot.Curves(path+".gif", history, plot.CurvesOptions{}),
		"has 0 epochs":  plot.Curves(path+".png", keras.History{}, plot.CurvesOptions{}),
		`no log "loos"`: plot.Curves(path+".png", history, plot.CurvesOptions{Logs: []string{"loos"}}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
