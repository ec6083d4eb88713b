package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/cgo/litert"
	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/third_party/pins"
)

func newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the library and the devices, and say what to do about a problem",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return doctor{cmd.OutOrStdout()}.run(cmd.Context()) },
	}
}

// A doctor prints what it finds as it goes, and ends at the first problem.
type doctor struct{ out io.Writer }

func (d doctor) report(topic, format string, args ...any) {
	_, _ = fmt.Fprintf(d.out, "%-11s %s\n", topic, fmt.Sprintf(format, args...))
}

func (d doctor) run(ctx context.Context) error {
	build := "CPU"
	if redist.CUDA {
		build = "CUDA"
	}
	d.report("Build", "%s, %s/%s, %s", build, runtime.GOOS, runtime.GOARCH, runtime.Version())
	if err := d.checkLibrary(); err != nil {
		return err
	}
	d.reportDriver()
	devices, err := tf.Devices()
	if err != nil {
		return err
	}
	for _, device := range devices {
		if err := smokeTest(ctx, device.Name); err != nil {
			return fmt.Errorf("%s does not work: %w; TF_CPP_MIN_LOG_LEVEL=0 shows TensorFlow's log, and `tfgopher install --force` replaces the libraries", device.Name, err)
		}
		capacity := fmt.Sprintf("%d threads", runtime.GOMAXPROCS(0))
		if device.Type != "CPU" {
			capacity = fmt.Sprintf("%d MiB usable", device.MemoryBytes>>20)
		}
		d.report(device.Name, "%s; a product and a convolution are right", capacity)
	}
	return nil
}

func (d doctor) checkLibrary() error {
	library, err := redist.Locate()
	if err != nil {
		return err
	}
	d.report("Library", "%s", library.Path)
	switch {
	case library.Source == "":
		d.report("Source", "TFGOPHER_LIB, not verified")
	case library.Verified:
		d.report("Source", "%s, verified", library.Source)
	default:
		d.report("Source", "%s, not verified", library.Source)
	}
	version, err := tf.Version()
	if err != nil {
		return err
	}
	d.report("TensorFlow", "%s", version)
	if err := litert.Load(); err != nil {
		d.report("LiteRT", "absent, so predictions run on TensorFlow alone and .tflite files do not load (%v)", err)
	} else {
		d.report("LiteRT", "%s, %s", pins.LiteRTVersion, library.LiteRT)
	}
	return nil
}

// reportDriver finds no fault. Whether a GPU is needed is for the runtime to say.
func (d doctor) reportDriver() {
	driver, err := libtf.QueryDriver()
	if err != nil {
		if redist.CUDA || !errors.Is(err, libtf.ErrNoDriver) {
			d.report("Driver", "%v", err)
		}
		return
	}
	d.report("Driver", "for CUDA %d.%d, with %d GPUs", driver.CUDAMajor, driver.CUDAMinor, len(driver.GPUs))
	for i, gpu := range driver.GPUs {
		d.report(fmt.Sprint("GPU ", i), "%s, %d MiB, compute capability %d.%d", gpu.Name, gpu.MemoryBytes>>20, gpu.Major, gpu.Minor)
	}
	for _, library := range driver.Lacking {
		d.report("Missing", "%s, without which no GPU is used: %s", library.Name, library.Cure)
	}
	if !redist.CUDA && len(driver.GPUs) > 0 {
		d.report("Advice", "this build uses no GPU: build with -tags cuda, and run `tfgopher install --cuda`")
	}
}

// smokeTest runs a product and a convolution, which on a GPU need cuBLAS and cuDNN.
func smokeTest(ctx context.Context, device string) error {
	s := tf.NewScope(ctx).WithDevice(device)
	ones := func(dims ...int) *tf.Tensor { return tf.Ones(tf.Float32, dims...).In(s) }
	for _, trial := range []struct {
		name   string
		result *tf.Tensor
		want   int
	}{
		{"product", ones(64, 64).MatMul(ones(64, 64)), 64},
		{"convolution", nn.Conv(ones(2, 16, 16, 8), ones(3, 3, 8, 8), nn.ConvOptions{}), 3 * 3 * 8},
	} {
		right, err := tf.Value[bool](trial.result.Sub(trial.want).Abs().Less(1e-2).All())
		switch {
		case err != nil:
			return err
		case trial.result.Device() != device:
			return fmt.Errorf("a %s ran on %s", trial.name, trial.result.Device())
		case !right:
			return fmt.Errorf("a %s gave %v, want all %d", trial.name, trial.result, trial.want)
		}
	}
	return nil
}
