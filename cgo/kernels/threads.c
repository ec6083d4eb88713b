#include "threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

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

// On a busy machine a helper may start only after its maker has done every part. Nobody waits
// for such a one, so the last thread to leave frees the queue.
typedef struct {
  void (*work)(void* job, int part);
  void* job;
  int parts;
  atomic_int next, users;
  pthread_mutex_t lock;
  pthread_cond_t all_done;
  int done;
} queue;

static void take_parts(queue* q) {
  for (int part; (part = atomic_fetch_add(&q->next, 1)) < q->parts;) {
    q->work(q->job, part);
    pthread_mutex_lock(&q->lock);
    if (++q->done == q->parts) pthread_cond_signal(&q->all_done);
    pthread_mutex_unlock(&q->lock);
  }
}

static void leave(queue* q) {
  if (atomic_fetch_sub(&q->users, 1) > 1) return;
  pthread_cond_destroy(&q->all_done);
  pthread_mutex_destroy(&q->lock);
  free(q);
}

static void* help(void* q) {
  take_parts(q);
  leave(q);
  return NULL;
}

// A new thread inherits how its maker treats subnormal numbers, so it gets the same results.
void tfk_in_parallel(int parts, void (*work)(void* job, int part), void* job) {
  queue* q = parts > 1 ? malloc(sizeof(queue)) : NULL;
  if (!q) {
    for (int part = 0; part < parts; part++) work(job, part);
    return;
  }
  *q = (queue){.work = work, .job = job, .parts = parts, .users = parts};
  pthread_mutex_init(&q->lock, NULL);
  pthread_cond_init(&q->all_done, NULL);
  for (int i = 1; i < parts; i++) {
    pthread_t helper;
    if (pthread_create(&helper, NULL, help, q) == 0) {
      pthread_detach(helper);
    } else {
      atomic_fetch_sub(&q->users, 1);
    }
  }
  take_parts(q);
  pthread_mutex_lock(&q->lock);
  while (q->done < parts) pthread_cond_wait(&q->all_done, &q->lock);
  pthread_mutex_unlock(&q->lock);
  leave(q);
}

// Tickets are counted up, so a place is needed again only after so many calls.
enum { RECENT_TICKETS = 1024 };
static _Atomic int64_t interrupted[RECENT_TICKETS];

void tfk_interrupt(int64_t ticket) { atomic_store(&interrupted[(uint64_t)ticket % RECENT_TICKETS], ticket); }

bool tfk_interrupted(int64_t ticket) {
  return ticket != 0 && atomic_load_explicit(&interrupted[(uint64_t)ticket % RECENT_TICKETS], memory_order_relaxed) == ticket;
}
