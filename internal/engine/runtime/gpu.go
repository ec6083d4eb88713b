package runtime

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/cgo/libtf"
	"github.com/tfgopher/tfgopher/cgo/redist"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const (
	allowCPUEnv = "TFGOPHER_ALLOW_CPU"
	oldestCUDA  = 12
	megabyte    = 1 << 20
)

func (o Options) checkGPUs() error {
	if o.GPUMemoryLimit != 0 && o.GPUMemoryLimit < megabyte {
		return base.Errorf(base.InvalidArgument, "GPUMemoryLimit is in bytes and must be at least 1 MiB, got %d", o.GPUMemoryLimit)
	}
	for i, gpu := range o.VisibleGPUs {
		if gpu < 0 || slices.Contains(o.VisibleGPUs[:i], gpu) {
			return base.Errorf(base.InvalidArgument, "VisibleGPUs must hold distinct numbers from 0 up, got %v", o.VisibleGPUs)
		}
	}
	return nil
}

// findGPUs returns the driver's numbers of the GPUs to use. The CPU build has none.
func (o Options) findGPUs() ([]int, error) {
	if !redist.CUDA {
		return nil, nil
	}
	gpus, err := o.chooseGPUs(libtf.QueryDriver())
	return gpus, o.unlessCPUAllowed(err)
}

func (o Options) chooseGPUs(driver libtf.Driver, err error) ([]int, error) {
	switch {
	case errors.Is(err, libtf.ErrNoDriver):
		return nil, fmt.Errorf("%w: install it, or start the container with its GPUs", err)
	case err != nil:
		return nil, fmt.Errorf("%w: see what nvidia-smi says", err)
	case driver.CUDAMajor < oldestCUDA:
		return nil, fmt.Errorf("the NVIDIA driver supports only CUDA %d.%d: install one for CUDA %d or later", driver.CUDAMajor, driver.CUDAMinor, oldestCUDA)
	case len(driver.GPUs) == 0:
		if list, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
			return nil, fmt.Errorf("no device is visible with CUDA_VISIBLE_DEVICES=%q: correct or unset it", list)
		}
		return nil, errors.New("no device is visible to the NVIDIA driver: see what nvidia-smi says, or start the container with its GPUs")
	case len(driver.Lacking) > 0:
		return nil, errors.New(strings.Join(xslices.Map(driver.Lacking, func(library libtf.SystemLibrary) string {
			return fmt.Sprintf("%s is missing (%s)", library.Name, library.Cure)
		}), ", and "))
	case len(o.VisibleGPUs) > 0 && slices.Max(o.VisibleGPUs) >= len(driver.GPUs):
		return nil, fmt.Errorf("no device %d is visible: VisibleGPUs may hold the numbers 0 to %d", slices.Max(o.VisibleGPUs), len(driver.GPUs)-1)
	case len(o.VisibleGPUs) > 0:
		return o.VisibleGPUs, nil
	}
	return xslices.Range(0, len(driver.GPUs)), nil
}

// whyNoGPU explains a context that has no GPU although the driver has.
func whyNoGPU() error {
	if kinds, err := KernelDevices("MatMul"); err == nil && !slices.Contains(kinds, "GPU") {
		return errors.New("the CUDA library is missing, since the one that is loaded is TensorFlow's CPU build: unset TFGOPHER_LIB and run `tfgopher install --cuda`")
	}
	if missing := libtf.UnloadedCUDALibraries(); len(missing) > 0 {
		return fmt.Errorf("an NVIDIA library is missing (%s): unset TFGOPHER_LIB and run `tfgopher install --cuda`", strings.Join(missing, ", "))
	}
	return errors.New("TensorFlow accepts no visible device, perhaps for its compute capability: TF_CPP_MIN_LOG_LEVEL=0 shows why")
}

// unlessCPUAllowed makes an error of the reason that there is no GPU.
func (o Options) unlessCPUAllowed(reason error) error {
	if allowed, _ := strconv.ParseBool(os.Getenv(allowCPUEnv)); reason == nil || allowed || o.AllowCPU {
		return nil
	}
	return fmt.Errorf("this program is built with -tags cuda and has no usable GPU: %w; to run on the CPU, set %s=1 or tf.Options.AllowCPU", reason, allowCPUEnv)
}

func (o Options) gpuConfig(gpus []int) *tfpb.GPUOptions {
	config := &tfpb.GPUOptions{AllowGrowth: !o.NoGPUMemoryGrowth, VisibleDeviceList: strings.Join(xslices.Map(gpus, strconv.Itoa), ",")}
	if o.GPUMemoryLimit > 0 {
		config.Experimental = &tfpb.GPUOptions_Experimental{VirtualDevices: xslices.Map(gpus, func(int) *tfpb.GPUOptions_Experimental_VirtualDevices {
			return &tfpb.GPUOptions_Experimental_VirtualDevices{MemoryLimitMb: []float32{float32(o.GPUMemoryLimit / megabyte)}}
		})}
	}
	return config
}
