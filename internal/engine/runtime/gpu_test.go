package runtime

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tfgopher/tfgopher/cgo/libtf"
)

func TestMissingGPUIsExplained(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "5")
	two := libtf.Driver{CUDAMajor: 12, GPUs: make([]libtf.GPU, 2)}
	for _, c := range []struct {
		driver libtf.Driver
		err    error
		want   string
	}{
		{err: libtf.ErrNoDriver, want: "driver is missing"},
		{err: errors.New("error 803"), want: "error 803"},
		{driver: libtf.Driver{CUDAMajor: 11, CUDAMinor: 4}, want: "only CUDA 11.4"},
		{driver: libtf.Driver{CUDAMajor: 12}, want: `no device is visible with CUDA_VISIBLE_DEVICES="5"`},
		{driver: libtf.Driver{CUDAMajor: 12, GPUs: two.GPUs, Lacking: []libtf.SystemLibrary{{Name: "a", Cure: "b"}, {Name: "c", Cure: "d"}}}, want: "a is missing (b), and c is missing (d)"},
		{driver: two, want: "no device 2 is visible"},
	} {
		if _, err := (Options{VisibleGPUs: []int{2}}).chooseGPUs(c.driver, c.err); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if all, err := (Options{}).chooseGPUs(two, nil); !slices.Equal(all, []int{0, 1}) {
		t.Errorf("got %v, %v, want both GPUs", all, err)
	}
}

func TestGPUOptionsReachTheConfig(t *testing.T) {
	if config := (Options{}).config([]int{0}); !config.GpuOptions.AllowGrowth || config.GpuOptions.Experimental != nil {
		t.Errorf("the default is %v, want growth and no limit", config)
	}
	config := Options{NoGPUMemoryGrowth: true, GPUMemoryLimit: 1 << 30}.config([]int{3, 1})
	limits := config.GpuOptions.Experimental.VirtualDevices
	if config.GpuOptions.AllowGrowth || config.GpuOptions.VisibleDeviceList != "3,1" || config.DeviceCount["GPU"] != 2 ||
		len(limits) != 2 || limits[1].MemoryLimitMb[0] != 1024 {
		t.Errorf("got %v", config)
	}
	for _, bad := range []Options{{GPUMemoryLimit: 512}, {VisibleGPUs: []int{-1}}, {VisibleGPUs: []int{1, 1}}} {
		if bad.checkGPUs() == nil {
			t.Errorf("%+v is accepted", bad)
		}
	}
}
