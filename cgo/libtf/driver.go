package libtf

/*
#include <dlfcn.h>
#include <stddef.h>

typedef struct {
  char name[256];
  size_t memory;
  int major, minor;
} tfg_gpu;

enum { tfg_max_gpus = 64, tfg_no_driver = -1 };

// Returns a CUresult, or tfg_no_driver.
static int tfg_list_gpus(tfg_gpu* gpus, int* count, int* version, const char** problem) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (!driver) return tfg_no_driver;
  int (*init)(unsigned) = dlsym(driver, "cuInit");
  int (*get_error)(int, const char**) = dlsym(driver, "cuGetErrorName");
  int (*get_version)(int*) = dlsym(driver, "cuDriverGetVersion");
  int (*get_count)(int*) = dlsym(driver, "cuDeviceGetCount");
  int (*get_device)(int*, int) = dlsym(driver, "cuDeviceGet");
  int (*get_name)(char*, int, int) = dlsym(driver, "cuDeviceGetName");
  int (*get_memory)(size_t*, int) = dlsym(driver, "cuDeviceTotalMem_v2");
  int (*get_attribute)(int*, int, int) = dlsym(driver, "cuDeviceGetAttribute");
  if (!init || !get_error || !get_version || !get_count || !get_device || !get_name || !get_memory || !get_attribute) {
    return tfg_no_driver;
  }
  const int capability_major = 75, capability_minor = 76;
  int result = get_version(version);
  if (!result) result = init(0);
  if (!result) result = get_count(count);
  if (*count > tfg_max_gpus) *count = tfg_max_gpus;
  for (int i = 0, device; i < *count && !result; i++) {
    result = get_device(&device, i);
    if (!result) result = get_name(gpus[i].name, sizeof gpus[i].name - 1, device);
    if (!result) result = get_memory(&gpus[i].memory, device);
    if (!result) result = get_attribute(&gpus[i].major, capability_major, device);
    if (!result) result = get_attribute(&gpus[i].minor, capability_minor, device);
  }
  if (result) get_error(result, problem);
  return result;
}

static int tfg_can_load(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_LOCAL) != NULL; }
static int tfg_is_loaded(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != NULL; }
*/
import "C"

import (
	"errors"
	"fmt"
)

// ErrNoDriver says that NVIDIA's driver is not installed.
var ErrNoDriver = errors.New("the NVIDIA driver is missing (libcuda.so.1 cannot be loaded)")

// A Driver is what NVIDIA's driver says of itself and of the machine.
type Driver struct {
	CUDAMajor, CUDAMinor int   // the newest CUDA that it supports
	GPUs                 []GPU // those that CUDA_VISIBLE_DEVICES leaves visible
	// Lacking lists what a GPU needs beside the driver, is not in TensorFlow's install, and cannot be loaded.
	Lacking []SystemLibrary
}

// A SystemLibrary is one that the machine must supply.
type SystemLibrary struct {
	Name string // of its file
	Cure string // how to get it
}

var systemLibraries = []SystemLibrary{
	{"libnvidia-ml.so.1", "it comes with NVIDIA's driver, and a container gets it with the driver capability `utility`"},
	{"libz.so.1", "cuDNN needs it, and it is in the package zlib1g or zlib"},
}

// A GPU is a device as the driver sees it.
type GPU struct {
	Name         string
	MemoryBytes  int64
	Major, Minor int // the compute capability
}

// QueryDriver asks NVIDIA's driver for its GPUs. It does not load TensorFlow.
func QueryDriver() (Driver, error) {
	const noDevice = 100 // CUDA_ERROR_NO_DEVICE
	var (
		gpus           [C.tfg_max_gpus]C.tfg_gpu
		count, version C.int
		problem        *C.char
	)
	switch result := C.tfg_list_gpus(&gpus[0], &count, &version, &problem); result {
	case 0, noDevice:
	case C.tfg_no_driver:
		return Driver{}, ErrNoDriver
	default:
		return Driver{}, fmt.Errorf("the NVIDIA driver does not work (error %d %s)", result, C.GoString(problem))
	}
	driver := Driver{CUDAMajor: int(version / 1000), CUDAMinor: int(version % 1000 / 10)}
	for _, gpu := range gpus[:count] {
		driver.GPUs = append(driver.GPUs, GPU{C.GoString(&gpu.name[0]), int64(gpu.memory), int(gpu.major), int(gpu.minor)})
	}
	for _, library := range systemLibraries {
		if C.tfg_can_load(cString(library.Name)) == 0 {
			driver.Lacking = append(driver.Lacking, library)
		}
	}
	return driver, nil
}

// UnloadedCUDALibraries lists the libraries that TensorFlow needs for a GPU and
// has not loaded. It tries each as it makes a context on a machine with a GPU.
func UnloadedCUDALibraries() (names []string) {
	for _, name := range []string{
		"libcudart.so.12", "libcublas.so.12", "libcublasLt.so.12", "libcufft.so.11",
		"libcusolver.so.11", "libcusparse.so.12", "libcudnn.so.9",
	} {
		if C.tfg_is_loaded(cString(name)) == 0 {
			names = append(names, name)
		}
	}
	return names
}
