// What the parts of the stand-in share. Package standin, one folder up, says what it is for.
#pragma once

#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { max_gpus = 2 };
static const size_t gpu_bytes = 40ul << 30;

// A board is how tests and the stand-in talk, through a file that both can reach.
// standin.go has the same layout.
typedef struct {
  atomic_llong launches[max_gpus];  // of kernels, and calls of a library that would launch some
  atomic_llong reads;               // copies from a GPU to the host
  atomic_llong writes;              // copies from the host to a GPU
  atomic_llong peer_copies;         // from one GPU to another
  atomic_llong recurrent_calls;     // of cuDNN's recurrent network, forward or backward
  atomic_llong true_flags;          // how many of the next reads of one byte yield true
} board_t;
extern board_t* board;

extern _Thread_local int current_gpu;

// Prints what TensorFlow has done wrong, and aborts.
_Noreturn void fault(const char* format, ...) __attribute__((format(printf, 1, 2)));

// Prints an event if STAND_IN_LOG is set.
void log_event(const char* format, ...) __attribute__((format(printf, 1, 2)));

// Returns a handle that no other has, for an object that needs no state.
void* new_handle(void);

// Returns the GPU whose memory holds an address, or -1.
int gpu_of(const void* address);

// Reports whether an address is in memory of the host that kernels may use.
bool is_pinned(const void* address);

void* allocate_on_gpu(size_t size);

// Faults unless the current GPU can use the address, which may be null.
void need_reachable(const char* user, int position, const void* address);

void count_launch(const char* name);

// Stands for the work of a library's function, given its pointers to data.
#define LAUNCH(...) \
  launch_on(__func__, (const void*[]){__VA_ARGS__}, sizeof((const void*[]){__VA_ARGS__}) / sizeof(void*))
int launch_on(const char* name, const void* const* data, size_t count);

// Stores a function's one result, and yields success.
#define ANSWER(result, value) (*(result) = (value), 0)
