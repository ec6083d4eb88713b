// A form is the arithmetic of the recurrent kernels for one width of vector. All forms are
// compiled from form_template.h, and the rest of the code calls the one that the CPU suits.
#ifndef TFK_FORM_H
#define TFK_FORM_H

#include <stdbool.h>
#include <stdint.h>

enum { TFK_MAX_LANES = 16 };

// A product sets c to a·b + addend, in whole vectors of columns. Each element is summed in
// the same order whatever the other rows and columns are, so a job can be cut up freely.
typedef struct {
  int64_t rows, depth, vectors;
  const float* a;  // element (i, k) is a[i * a_stride + k * a_step]
  int64_t a_stride, a_step;
  const int64_t* picks;  // if set, row i is row picks[i] of a
  const float* b;        // vector v of row k is at b + v * b_panel + k * b_step
  int64_t b_panel, b_step;
  const float* addend;  // may be c itself
  int64_t addend_stride;
  float* c;
  int64_t c_stride;
  bool from_right;  // start with the last columns, which the product before left in the cache
} tfk_product;

// The slots of what a step keeps for its gradient. Each is a vector of units.
enum { TFK_H };  // the output of the step before
enum { TFK_SIMPLE_OUTPUT = 1, TFK_SIMPLE_SLOTS };
enum { TFK_C = 1, TFK_INPUT, TFK_FORGET, TFK_NEW_C, TFK_OUTPUT, TFK_TANH_C, TFK_LSTM_SLOTS };
// TFK_RESET_TERM is what the reset gate multiplies if it comes after the product, and else its result.
enum { TFK_UPDATE = 1, TFK_RESET, TFK_NEW_H, TFK_RESET_TERM, TFK_GRU_SLOTS };

// A step is one step of one sample. Sums have their gates side by side, as in Keras's weights.
// Every array has room for a vector past its end, and those lanes hold nothing of use.
typedef struct {
  int64_t units, slot_size;
  float *h, *c;            // the state, or going back its gradient
  float* kept;             // the slots
  float *of_x, *of_h;      // the two shares of the sums, or going back their gradients
  const float* of_reset;   // going back, the gradient of the state that was reset
} tfk_step;

typedef void (*tfk_gates)(const tfk_step*);

typedef enum { TFK_SIMPLE, TFK_LSTM, TFK_GRU, TFK_GRU_RESET_BEFORE, TFK_CELLS } tfk_cell;

typedef struct {
  int64_t lanes;
  void (*multiply)(const tfk_product*);
  void (*accumulate)(float* sums, const float* addends, int64_t count);  // reads nothing past their ends
  tfk_gates forward[TFK_CELLS], backward[TFK_CELLS];
  // A GRU that resets before its product has a second product in each step, and these go before it.
  tfk_gates reset_state, candidate_gradient;
} tfk_form;

extern const tfk_form tfk_portable, tfk_avx2, tfk_avx512;

// Returns the widest form that this CPU runs, of at most so many lanes, or else the portable one.
const tfk_form* tfk_choose_form(int64_t lanes);

#endif
