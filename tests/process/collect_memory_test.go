package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
)

func TestCollectTakesLittleMoreThanTheData(t *testing.T) {
	const size = 36 << 20
	repeated := func(x *tf.Tensor, rows int) *data.Dataset {
		return data.FromIter(func(yield func([]*tf.Tensor, error) bool) {
			for i := 0; i < rows && yield([]*tf.Tensor{x}, nil); i++ {
			}
		})
	}
	for name, source := range map[string]func(t *testing.T) *data.Dataset{
		"numbers": func(*testing.T) *data.Dataset { return repeated(tf.Ones(tf.Float32, 64), size/256) },
		"strings": func(*testing.T) *data.Dataset { return repeated(tf.Scalar(strings.Repeat("a", 1024)), size/1024) },
		"CSV": func(t *testing.T) *data.Dataset {
			path := filepath.Join(t.TempDir(), "table.csv")
			succeed(t, os.WriteFile(path, []byte("a,b\n"+strings.Repeat("1,\n", size/256)), 0o600))
			return data.FromCSV(path, []data.Column{{Names: slices.Repeat([]string{"b"}, 64), Default: 1}}, data.CSVOptions{})
		},
	} {
		t.Run(name, func(t *testing.T) {
			if _, here := subprocess.Rerun(t, func() []string { return nil }); !here {
				return
			}
			d := source(t)
			succeed(t, expect.ErrorOf(d.Take(2).Collect(t.Context())))
			succeed(t, meter.ResetPeakOf(os.Getpid()))
			peak := func() (int, error) { return meter.PeakOf(os.Getpid()) }
			idle := measure(t, peak)
			succeed(t, expect.ErrorOf(d.Collect(t.Context())))
			ratio := float64(measure(t, peak)-idle) / size
			if t.Logf("the peak is %.2f times the data", ratio); ratio > 1.5 {
				t.Fail()
			}
		})
	}
}
