//go:build cgo

package workarounds_test

import (
	"errors"
	"os"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
)

func TestLoadingReleasesTheLinkersTables(t *testing.T) {
	err := libtf.Load()
	peak, peakErr := meter.PeakOf(os.Getpid())
	resident, residentErr := meter.ResidentOf(os.Getpid())
	if err := errors.Join(err, peakErr, residentErr); err != nil {
		t.Fatal(err)
	}
	if released := (peak - resident) >> 20; released < 30 {
		t.Errorf("only %d MiB of the %d at the peak were released", released, peak>>20)
	}
}
