// Unmaps the pages of TensorFlow's libraries that only the linker reads.
#define _GNU_SOURCE
#include "workarounds.h"

#ifdef __linux__
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int trim_library(struct dl_phdr_info* info, size_t size, void* unused) {
  if (!strstr(info->dlpi_name, "libtensorflow")) return 0;
  uintptr_t page = sysconf(_SC_PAGESIZE);
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &info->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || segment->p_flags != PF_R) continue;  // others may have been written
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    uintptr_t first = (start + page - 1) / page * page, end = (start + segment->p_filesz) / page * page;
    if (first < end) madvise((void*)first, end - first, MADV_DONTNEED);
  }
  return 0;
}

void tfg_trim(void) { dl_iterate_phdr(trim_library, NULL); }
#else
void tfg_trim(void) {}
#endif
