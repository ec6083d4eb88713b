// Changes which function a library calls, in that library's own tables. No other
// code of the process is affected.
#define _GNU_SOURCE
#include "workarounds.h"

#ifdef __linux__
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  const char *library, *function;
  tfg_slot* slots;
  int count, room;
} search;

static int search_library(struct dl_phdr_info* library, size_t size, void* argument) {
  search* s = argument;
  if (!strstr(library->dlpi_name, s->library)) return 0;
  uintptr_t base = library->dlpi_addr, read_only_start = 0, read_only_end = 0, tags[DT_NUM] = {0};
  for (const ElfW(Phdr)* header = library->dlpi_phdr; header < library->dlpi_phdr + library->dlpi_phnum; header++) {
    uintptr_t start = base + header->p_vaddr;
    if (header->p_type == PT_GNU_RELRO) {
      read_only_start = start, read_only_end = (start + header->p_memsz) & -(uintptr_t)sysconf(_SC_PAGESIZE);
    } else if (header->p_type == PT_DYNAMIC) {
      for (const ElfW(Dyn)* entry = (const void*)start; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag > 0 && entry->d_tag < DT_NUM) tags[entry->d_tag] = entry->d_un.d_val;
      }
    }
  }
  if (tags[DT_PLTREL] != DT_RELA || tags[DT_JMPREL] < base) return 0;  // glibc makes the addresses absolute
  const ElfW(Rela)* relocations = (const void*)tags[DT_JMPREL];
  const ElfW(Sym)* symbols = (const void*)tags[DT_SYMTAB];
  for (size_t i = 0; i < tags[DT_PLTRELSZ] / sizeof *relocations && s->count < s->room; i++) {
    if (strcmp((const char*)tags[DT_STRTAB] + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, s->function)) continue;
    uintptr_t place = base + relocations[i].r_offset;
    s->slots[s->count++] = (tfg_slot){(void**)place, *(void**)place, place >= read_only_start && place < read_only_end};
    break;
  }
  return 0;
}

// Finds the function in the linkage table of each library whose path holds the given text.
int tfg_find_slots(const char* library, const char* function, tfg_slot* slots, int room) {
  search s = {library, function, slots, 0, room};
  dl_iterate_phdr(search_library, &s);
  return s.count;
}

bool tfg_store(const tfg_slot* slot, void* function) {
  uintptr_t size = sysconf(_SC_PAGESIZE);
  void* page = (void*)((uintptr_t)slot->place & -size);
  if (slot->read_only && mprotect(page, size, PROT_READ | PROT_WRITE)) return false;
  *slot->place = function;
  if (slot->read_only) mprotect(page, size, PROT_READ);
  return true;
}
#endif
