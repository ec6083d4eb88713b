// An allocator for large tensors, which reuses their memory while work goes on and
// returns it to the system afterwards. It takes the place of oneDNN's BFC allocator.
#define _GNU_SOURCE
#include "workarounds.h"

#ifdef __GLIBC__
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  page = 4096,
  least_size = 256 << 10,  // malloc takes what is smaller, as it does beside the BFC allocator
  overread = 64,           // a vector that is read past a tensor's end stays in mapped memory
  period_seconds = 4,
};

typedef struct block {
  char* start;
  size_t size;
  struct block* next;  // among the idle
} block;

static struct {
  pthread_mutex_t lock;
  pthread_cond_t has_idle;
  void* used;   // a search tree of blocks
  block* idle;  // in the order of their addresses, with no two adjacent
  size_t used_bytes, idle_bytes, limit;
  size_t peak, last_peak;  // of used_bytes, in this period and in the one before
  bool allocated;          // in this period
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void* (*allocate_small)(void* allocator, size_t alignment, size_t size);
static void (*free_small)(void* allocator, void* memory);

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }
static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static int by_address(const void* a, const void* b) {
  const char *x = ((const block*)a)->start, *y = ((const block*)b)->start;
  return (x > y) - (x < y);
}

// Returns the link to the smallest idle block of at least this size, or NULL.
static block** best_fit(size_t size) {
  block** best = NULL;
  for (block** link = &pool.idle; *link; link = &(*link)->next) {
    if ((*link)->size >= size && (!best || (*link)->size < (*best)->size)) best = link;
  }
  return best;
}

// Takes memory from the start of an idle block.
static char* take(block** link, size_t size) {
  block* b = *link;
  char* start = b->start;
  b->start += size, b->size -= size, pool.idle_bytes -= size;
  if (b->size == 0) {
    *link = b->next;
    free(b);
  }
  return start;
}

static void join_next(block* b) {
  block* next = b->next;
  if (!next || b->start + b->size != next->start) return;
  b->size += next->size, b->next = next->next;
  free(next);
}

static void make_idle(block* b) {
  if (!pool.idle) pthread_cond_signal(&pool.has_idle);
  block *before = NULL, **link = &pool.idle;
  for (; *link && (*link)->start < b->start; link = &before->next) before = *link;
  b->next = *link, *link = b;
  pool.used_bytes -= b->size, pool.idle_bytes += b->size;
  join_next(b);
  if (before) join_next(before);
}

// Unmaps idle memory, fragments first, until the pool holds no more than this.
// It lets go of the lock meanwhile, since unmapping is slow.
static void shrink_to(size_t bytes) {
  while (pool.idle && pool.used_bytes + pool.idle_bytes > bytes) {
    block** smallest = best_fit(0);
    size_t size = smaller((*smallest)->size, pool.used_bytes + pool.idle_bytes - bytes / page * page);
    char* start = take(smallest, size);
    pthread_mutex_unlock(&pool.lock);
    munmap(start, size);
    pthread_mutex_lock(&pool.lock);
  }
}

// What recent work needs: its peak, and room for the gaps between its blocks.
static size_t working_set(void) {
  size_t peak = larger(larger(pool.peak, pool.last_peak), pool.used_bytes);
  return smaller(pool.limit, peak + peak / 4);
}

static char* map(size_t size) {
  pthread_mutex_unlock(&pool.lock);
  char* start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  pthread_mutex_lock(&pool.lock);
  return start == MAP_FAILED ? NULL : start;
}

// Finds memory that is already counted as used.
static char* obtain(size_t size) {
  block** fit = best_fit(size);
  if (fit) return take(fit, size);
  shrink_to(working_set());
  char* start = map(size);
  if (start) return start;
  shrink_to(0);
  return map(size);
}

static void* allocate(void* allocator, size_t alignment, size_t size) {
  if (size < least_size || alignment > page) return allocate_small(allocator, alignment, size);
  block* b = size < pool.limit ? malloc(sizeof *b) : NULL;
  if (!b) return NULL;
  *b = (block){.size = (size + overread + page - 1) / page * page};
  pthread_mutex_lock(&pool.lock);
  pool.used_bytes += b->size;
  char* start = b->start = pool.used_bytes <= pool.limit ? obtain(b->size) : NULL;
  if (!start) {
    pool.used_bytes -= b->size;
    free(b);
  } else if (!tsearch(b, &pool.used, by_address)) {
    make_idle(b);
    start = NULL;
  } else {
    pool.peak = larger(pool.peak, pool.used_bytes), pool.allocated = true;
  }
  pthread_mutex_unlock(&pool.lock);
  return start;
}

static void deallocate(void* allocator, void* memory) {
  block* b = NULL;
  if ((uintptr_t)memory % page == 0) {
    pthread_mutex_lock(&pool.lock);
    block** found = tfind(&(block){.start = memory}, &pool.used, by_address);
    if (found) {
      b = *found;
      tdelete(b, &pool.used, by_address);
      make_idle(b);
    }
    pthread_mutex_unlock(&pool.lock);
  }
  if (!b) free_small(allocator, memory);
}

// At the end of each period, returns what recent work did not need, or all if there was none.
static void* decay(void* unused) {
  pthread_mutex_lock(&pool.lock);
  for (;;) {
    while (!pool.idle) pthread_cond_wait(&pool.has_idle, &pool.lock);
    pool.last_peak = pool.peak, pool.peak = pool.used_bytes, pool.allocated = false;
    pthread_mutex_unlock(&pool.lock);
    sleep(period_seconds);
    pthread_mutex_lock(&pool.lock);
    shrink_to(pool.allocated ? working_set() : 0);
  }
  return NULL;
}

static bool start_decay(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // signals belong to the program's own threads
  pthread_t thread;
  bool started = !pthread_create(&thread, NULL, decay, NULL) && !pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}

bool tfg_install_pool(void* library, size_t limit) {
  enum { allocate_index = 5, free_index = 7 };
  void** methods = dlsym(library, "_ZTVN10tensorflow15MklCPUAllocatorE");
  *(void**)&allocate_small = dlsym(library, "_ZN10tensorflow15MklCPUAllocator11AllocateRawEmm");
  *(void**)&free_small = dlsym(library, "_ZN10tensorflow15MklCPUAllocator13DeallocateRawEPv");
  if (!methods || methods[allocate_index] != (void*)allocate_small || methods[free_index] != (void*)free_small) return false;
  pool.limit = limit;
  // Freeing goes first, since it passes on what the pool did not allocate.
  return start_decay() && tfg_store(&(tfg_slot){&methods[free_index], .read_only = true}, deallocate) &&
         tfg_store(&(tfg_slot){&methods[allocate_index], .read_only = true}, allocate);
}

void tfg_release_memory(void) {
  pthread_mutex_lock(&pool.lock);
  shrink_to(0);
  pool.peak = pool.last_peak = pool.used_bytes;
  pthread_mutex_unlock(&pool.lock);
  malloc_trim(0);
}
#else
bool tfg_install_pool(void* library, size_t limit) { return false; }
void tfg_release_memory(void) {}
#endif
