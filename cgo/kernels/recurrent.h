// Recurrent cells over whole sequences, with Keras's weights and default activations.
// Nothing here knows TensorFlow, or checks a size: recurrent_ops.c does both.
#ifndef TFK_RECURRENT_H
#define TFK_RECURRENT_H

#include <stddef.h>

#include "form.h"

typedef struct {
  const tfk_form* form;
  tfk_cell cell;
  int64_t features, units;
} tfk_layer;

// What a step that the mask hides puts out. It always leaves the state as it is.
typedef enum {
  TFK_HIDDEN_STATE,     // the state
  TFK_HIDDEN_PREVIOUS,  // the output before it, which at first is zeros
  TFK_HIDDEN_ZEROS,
  TFK_HIDDEN_KINDS
} tfk_hidden;

// The inputs are [batch, steps, features] and the outputs [batch, steps, units].
typedef struct {
  tfk_layer layer;
  int64_t batch, steps;
  bool time_major;   // both have the steps first instead
  bool reverse;      // the inputs are taken from last to first; the mask and outputs are in the order of taking
  const bool* mask;  // [steps, batch], or NULL
  tfk_hidden hidden;

  int64_t threads, ticket;
  // Returns memory that lasts until the call ends, or NULL. A call asks at most TFK_MAX_ALLOCATIONS times.
  void* (*allocate)(void* owner, size_t bytes);
  void* owner;
} tfk_sequence;

enum { TFK_MAX_ALLOCATIONS = 16 };

// The kernel is [features, gates * units], the recurrent one [units, gates * units], and the bias
// [gates * units]. TFK_GRU has a second row of bias, for the product with the state.
typedef struct {
  float *kernel, *recurrent, *bias;
} tfk_weights;

// Each is [batch, units]. Only an LSTM has c.
typedef struct {
  float *h, *c;
} tfk_state;

typedef enum { TFK_DONE, TFK_NO_MEMORY, TFK_INTERRUPTED } tfk_outcome;

static inline int64_t tfk_gate_count(tfk_cell cell) { return cell == TFK_SIMPLE ? 1 : cell == TFK_LSTM ? 4 : 3; }
static inline int tfk_state_count(tfk_cell cell) { return cell == TFK_LSTM ? 2 : 1; }

// Packing lays out the weights for the layer's form, in so many floats.
int64_t tfk_packed_size(const tfk_layer*);
void tfk_pack(const tfk_layer*, tfk_weights, float* packed);

// Returns how many floats each step of each sample keeps for the backward pass.
int64_t tfk_kept_size(const tfk_layer*);

// The outputs and kept may be NULL.
tfk_outcome tfk_forward(const tfk_sequence*, const float* x, const float* packed, tfk_state first, float* outputs, tfk_state last,
                        float* kept);

// The gradients of everything that tfk_forward takes and gives. Those of x and the outputs may be NULL.
typedef struct {
  const float* outputs;
  tfk_state last;
  float* x;
  tfk_weights weights;
  tfk_state first;
} tfk_gradients;

// Computes the last three gradients from the first two. It does not read the bias.
tfk_outcome tfk_backward(const tfk_sequence*, tfk_weights, const float* kept, const tfk_gradients*);

#endif
