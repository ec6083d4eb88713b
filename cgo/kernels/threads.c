#include "threads.h"

#include <pthread.h>
#include <stdatomic.h>

static atomic_int claimed;

int tfk_claim_threads(int64_t wanted, int64_t allowed) {
  if (wanted > TFK_MAX_THREADS) wanted = TFK_MAX_THREADS;
  int others = atomic_load(&claimed), count;
  do {
    count = allowed <= others || wanted < 1 ? 1 : wanted < allowed - others ? wanted : allowed - others;
  } while (!atomic_compare_exchange_weak(&claimed, &others, others + count));
  return count;
}

void tfk_release_threads(int count) { atomic_fetch_sub(&claimed, count); }

typedef struct {
  void (*work)(void* job, int part);
  void* job;
  int parts;
  atomic_int next;
} queue;

static void* take_parts(void* shared) {
  queue* q = shared;
  for (int part; (part = atomic_fetch_add(&q->next, 1)) < q->parts;) q->work(q->job, part);
  return NULL;
}

// A new thread inherits how its maker treats subnormal numbers, so it gets the same results.
void tfk_in_parallel(int parts, void (*work)(void* job, int part), void* job) {
  queue q = {.work = work, .job = job, .parts = parts};
  pthread_t helpers[TFK_MAX_THREADS];
  int started = 0;
  while (started < parts - 1 && pthread_create(&helpers[started], NULL, take_parts, &q) == 0) started++;
  take_parts(&q);
  while (started > 0) pthread_join(helpers[--started], NULL);
}

// Tickets are counted up, so a place is needed again only after so many calls.
enum { RECENT_TICKETS = 1024 };
static _Atomic int64_t interrupted[RECENT_TICKETS];

void tfk_interrupt(int64_t ticket) { atomic_store(&interrupted[(uint64_t)ticket % RECENT_TICKETS], ticket); }

bool tfk_interrupted(int64_t ticket) {
  return ticket != 0 && atomic_load_explicit(&interrupted[(uint64_t)ticket % RECENT_TICKETS], memory_order_relaxed) == ticket;
}
