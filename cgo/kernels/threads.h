// What TensorFlow's C API does not give a kernel: threads, and word that its caller has left.
#ifndef TFK_THREADS_H
#define TFK_THREADS_H

#include <stdbool.h>
#include <stdint.h>

enum { TFK_MAX_THREADS = 64 };

// Returns how many threads a kernel gets, its own included: at most those that it wants, and
// at most what other kernels leave of those allowed. It must release as many.
int tfk_claim_threads(int64_t wanted, int64_t allowed);
void tfk_release_threads(int count);

// Calls work for each part, on as many threads if they can be started, and returns when all are done.
void tfk_in_parallel(int parts, void (*work)(void* job, int part), void* job);

// A ticket names one call of a graph. That of zero is never interrupted.
void tfk_interrupt(int64_t ticket);
bool tfk_interrupted(int64_t ticket);

#endif
