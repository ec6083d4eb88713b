// Loads a library without the lines that it logs before it reads its log level.
#define _GNU_SOURCE
#include "workarounds.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef __GLIBC__
static int starts_with(const char* text, size_t size, const char* prefix) {
  return size >= strlen(prefix) && !memcmp(text, prefix, strlen(prefix));
}

// The first graph with a type that oneDNN lacks, such as bool, logs this as an
// error, though nothing is wrong. It is logged once in a process, so it can be used up.
static const char fallback_notice[] = "Falling back to the default Eigen-based implementation";

static void use_up_fallback_notice(void* library) {
  const int bool_type = 10;
  void (*notify)(const int* dtype);
  *(void**)&notify = dlsym(library, "_ZN10tensorflow26DataTypeUnsupportedWarningERKNS_8DataTypeE");
  if (notify) notify(&bool_type);
}

static ssize_t write_unless_info(void* unused, const char* text, size_t size) {
  if (starts_with(text, size, "I0000 ") || starts_with(text, size, "WARNING: All log messages before")) return size;
  if (memmem(text, size, fallback_notice, strlen(fallback_notice))) return size;
  return write(STDERR_FILENO, text, size);
}

// While the library loads, C's stderr, which Go does not use, is a stream that drops those lines.
static void* open_quietly(const char* path, int flags, bool tested_build) {
  static FILE* filter;
  if (!filter && (filter = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_unless_info}))) {
    setvbuf(filter, NULL, _IONBF, 0);
  }
  FILE* original = stderr;
  const char* level = getenv("TF_CPP_MIN_LOG_LEVEL");
  if (filter && level && atoi(level) > 0) stderr = filter;
  void* library = dlopen(path, flags);
  if (library && tested_build && stderr == filter) use_up_fallback_notice(library);
  stderr = original;
  return library;
}
#else
#define open_quietly(path, flags, tested_build) dlopen(path, flags)
#endif

// dlerror is per thread, so it is read in the same call.
void* tfg_open(const char* path, bool quietly, bool tested_build, char** problem) {
  const int flags = RTLD_LAZY | RTLD_LOCAL;
  void* library = quietly ? open_quietly(path, flags, tested_build) : dlopen(path, flags);
  if (!library) *problem = strdup(dlerror());
  return library;
}
