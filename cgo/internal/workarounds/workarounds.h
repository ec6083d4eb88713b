#ifndef TFG_WORKAROUNDS_H
#define TFG_WORKAROUNDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

// A slot is where a library keeps the address of a function.
typedef struct {
  void **place, *original;
  bool read_only;
} tfg_slot;

// redirect.c
int tfg_find_slots(const char* library, const char* function, tfg_slot* slots, int room);
bool tfg_store(const tfg_slot* slot, void* function);

// confine.c
int tfg_confine(const uint8_t address[16], uint16_t port);
int tfg_release(void);

// quiet.c
void* tfg_open(const char* path, bool quietly, bool tested_build, char** problem);

// trim.c
void tfg_trim(void);

// pool.c
bool tfg_install_pool(void* library, size_t limit);
void tfg_release_memory(void);

// primitives.c
bool tfg_bound_primitives(void* library);
void tfg_count_context(void);

#endif
