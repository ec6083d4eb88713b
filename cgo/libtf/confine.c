// TensorFlow's server binds every interface, and has no setting against that. So
// while it starts, the calls of bind that its own libraries make are redirected, in
// their own linkage tables. No other code of the process is affected.
#define _GNU_SOURCE
#include <stdint.h>

#ifdef __linux__
#include <errno.h>
#include <link.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

static struct sockaddr_in6 own;  // an IPv4 address is in its mapped form
static int confined_binds;

static int confined_bind(int socket, const struct sockaddr* address, socklen_t length) {
  if (address->sa_family == AF_INET6 && ((const struct sockaddr_in6*)address)->sin6_port == own.sin6_port) {
    confined_binds++;
    return bind(socket, (const struct sockaddr*)&own, sizeof own);
  }
  if (address->sa_family == AF_INET && ((const struct sockaddr_in*)address)->sin_port == own.sin6_port) {
    if (!IN6_IS_ADDR_V4MAPPED(&own.sin6_addr)) return errno = EAFNOSUPPORT, -1;
    struct sockaddr_in own4 = {.sin_family = AF_INET, .sin_port = own.sin6_port};
    memcpy(&own4.sin_addr, own.sin6_addr.s6_addr + 12, 4);
    confined_binds++;
    return bind(socket, (const struct sockaddr*)&own4, sizeof own4);
  }
  return bind(socket, address, length);
}

// A slot is where one library keeps the address of bind.
typedef struct {
  void **place, *original;
  int read_only;
} slot;

enum { max_slots = 32 };
static slot slots[max_slots];
static int slot_count;

static int store(const slot* s, void* function) {
  uintptr_t size = sysconf(_SC_PAGESIZE);
  void* page = (void*)((uintptr_t)s->place & -size);
  if (s->read_only && mprotect(page, size, PROT_READ | PROT_WRITE)) return 0;
  *s->place = function;
  if (s->read_only) mprotect(page, size, PROT_READ);
  return 1;
}

static int redirect(struct dl_phdr_info* library, size_t size, void* unused) {
  if (!strstr(library->dlpi_name, "libtensorflow") && !strstr(library->dlpi_name, "libgrpc")) return 0;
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
  for (size_t i = 0; i < tags[DT_PLTRELSZ] / sizeof *relocations && slot_count < max_slots; i++) {
    if (strcmp((const char*)tags[DT_STRTAB] + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, "bind")) continue;
    uintptr_t place = base + relocations[i].r_offset;
    slots[slot_count] = (slot){(void**)place, *(void**)place, place >= read_only_start && place < read_only_end};
    slot_count += store(&slots[slot_count], confined_bind);
  }
  return 0;
}

// Sends binds of the port to the address, and returns in how many libraries.
int tfg_confine(const uint8_t address[16], uint16_t port) {
  own = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
  memcpy(&own.sin6_addr, address, 16);
  confined_binds = 0;
  dl_iterate_phdr(redirect, NULL);
  return slot_count;
}

// Undoes tfg_confine, and returns how many binds it sent to the address.
int tfg_release(void) {
  for (; slot_count > 0; slot_count--) store(&slots[slot_count - 1], slots[slot_count - 1].original);
  return confined_binds;
}
#else
int tfg_confine(const uint8_t address[16], uint16_t port) { return 0; }
int tfg_release(void) { return 0; }
#endif
