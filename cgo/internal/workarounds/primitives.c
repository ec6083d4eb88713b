// Bounds the oneDNN primitives that TensorFlow keeps, for all threads together.
//
// Threads that cache the same primitive share its compiled code, so what counts is how many
// distinct ones there are. When that reaches a limit a generation ends, and each thread
// empties its caches the next time that it adds to one.
#define _GNU_SOURCE
#include "workarounds.h"

#if defined(__GLIBC__) && defined(__x86_64__)
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

enum {
  first_context = 1024,  // as many as TensorFlow allows one thread
  per_context = 256,     // for each further one
  max_contexts = 32,
  spared = 16,            // of the latest, which the running kernel may be using
  caches_per_thread = 5,  // one for each dtype
};

// The layouts of std::string and of tensorflow::LRUCache, as far as they are read.
typedef struct {
  const char* data;
  size_t size;
} string;

typedef struct {
  size_t capacity, table[4], list[2], count;
} cache;

static void (*insert)(cache* c, const string* key, void* primitive);
static bool (*evict_oldest)(cache* c);

static struct {
  pthread_mutex_t lock;
  uint64_t generation;
  size_t count, contexts;
} seen = {PTHREAD_MUTEX_INITIALIZER};

// The primitives of this generation, as a set with open addressing, in which 0 is a free place.
static uint64_t hashes[2 * (first_context + per_context * max_contexts)];

static __thread uint64_t own_generation;
static __thread cache* own_caches[caches_per_thread];

static uint64_t fnv1a(const string* key) {
  uint64_t hash = 14695981039346656037u;
  for (size_t i = 0; i < key->size; i++) hash = (hash ^ (uint8_t)key->data[i]) * 1099511628211u;
  return hash;
}

// Notes a primitive, and returns the present generation.
static uint64_t count_primitive(const string* key) {
  uint64_t hash = fnv1a(key) | 1;
  pthread_mutex_lock(&seen.lock);
  size_t limit = first_context + per_context * (seen.contexts ? seen.contexts - 1 : 0), places = 2 * limit;
  size_t place = (hash >> 32) % places;
  while (hashes[place] && hashes[place] != hash) place = (place + 1) % places;
  if (!hashes[place]) hashes[place] = hash, seen.count++;
  bool ended = seen.count > limit;
  if (ended) {
    memset(hashes, 0, places * sizeof *hashes);
    seen.count = 0, seen.generation++;
  }
  uint64_t generation = seen.generation;
  pthread_mutex_unlock(&seen.lock);
  if (ended) malloc_trim(0);  // or each of malloc's arenas would keep the most that it has ever held
  return generation;
}

static void bounded_insert(cache* c, const string* key, void* primitive) {
  uint64_t generation = count_primitive(key);
  for (int i = 0; i < caches_per_thread; i++) {
    if (!own_caches[i]) own_caches[i] = c;
    if (own_caches[i] == c) break;
  }
  for (int i = 0; i < caches_per_thread && own_caches[i] && generation != own_generation; i++) {
    while (own_caches[i]->count > spared && evict_oldest(own_caches[i])) continue;
  }
  own_generation = generation;
  insert(c, key, primitive);
}

void tfg_count_context(void) {
  pthread_mutex_lock(&seen.lock);
  if (seen.contexts < max_contexts) seen.contexts++;
  pthread_mutex_unlock(&seen.lock);
}

bool tfg_bound_primitives(void* library) {
  const char* name = "_ZN10tensorflow8LRUCacheINS_12MklPrimitiveEE5SetOpERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEPS1_";
  *(void**)&insert = dlsym(library, name);
  *(void**)&evict_oldest = dlsym(library, "_ZN10tensorflow8LRUCacheINS_12MklPrimitiveEE6DeleteEv");
  tfg_slot slot;
  return insert && evict_oldest && tfg_find_slots("libtensorflow_cc", name, &slot, 1) && tfg_store(&slot, bounded_insert);
}
#else
void tfg_count_context(void) {}
bool tfg_bound_primitives(void* library) { return false; }
#endif
