// How both passes lay out weights, and the steps that the mask shows.
#ifndef TFK_RECURRENT_LAYOUT_H
#define TFK_RECURRENT_LAYOUT_H

#include "recurrent.h"

static inline int64_t tfk_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t tfk_parts_of(int64_t size, int64_t part) { return (size + part - 1) / part; }

// Returns the floats from one row to the next: whole vectors, and an odd number of cache lines,
// so that rows do not compete for the same few places in the cache.
static inline int64_t tfk_stride(int64_t size) { return (tfk_parts_of(size, TFK_MAX_LANES) | 1) * TFK_MAX_LANES; }

static inline int64_t tfk_sums_size(const tfk_layer* l) { return tfk_gate_count(l->cell) * l->units; }
static inline int64_t tfk_sums_stride(const tfk_layer* l) { return tfk_stride(tfk_sums_size(l) + TFK_MAX_LANES); }
static inline int64_t tfk_slot_size(const tfk_layer* l) { return tfk_parts_of(l->units, l->form->lanes) * l->form->lanes; }

// Returns how many of the sums get their share of the state from a step's first product.
static inline int64_t tfk_first_sums(const tfk_layer* l) { return l->cell == TFK_GRU_RESET_BEFORE ? 2 * l->units : tfk_sums_size(l); }

// A step keeps its slots, and then its input.
int64_t tfk_kept_input(const tfk_layer*);

// A packed matrix is a row of panels, each one vector wide.
int64_t tfk_panels_size(const tfk_form*, int64_t depth, int64_t columns);
// Packs the matrix whose element (k, j) is from[k * row_stride + j * column_stride].
void tfk_pack_panels(const tfk_form*, int64_t depth, int64_t columns, const float* from, int64_t row_stride, int64_t column_stride,
                     float* panels);
// Returns a product with a packed matrix. It lacks a, the addend and c.
tfk_product tfk_product_with(const tfk_form*, int64_t depth, int64_t columns, const float* panels);

// Where tfk_pack puts each weight.
typedef struct {
  int64_t bias, recurrent_bias, kernel, recurrent, candidate, end;
} tfk_offsets;
tfk_offsets tfk_packed_offsets(const tfk_layer*);

// A plan numbers the steps that the mask shows, one sample after another, and calls them rows.
// So hidden steps cost nothing, and no result depends on how threads share the samples.
typedef struct {
  const tfk_sequence* sequence;
  int64_t* first_row;  // of each sample, and then the number of rows
  int64_t* step;       // of each row
  int threads;
} tfk_plan;

// Returns false if memory is short.
bool tfk_make_plan(const tfk_sequence*, tfk_plan*);
// Releases its threads, and tells how the pass went.
tfk_outcome tfk_end_plan(const tfk_plan*, bool allocated);

static inline float* tfk_floats(const tfk_sequence* s, int64_t count) { return s->allocate(s->owner, count * sizeof(float)); }

// These return the place of a step among the inputs and among the outputs.
static inline int64_t tfk_output_at(const tfk_sequence* s, int64_t sample, int64_t step) {
  return s->time_major ? step * s->batch + sample : sample * s->steps + step;
}
static inline int64_t tfk_input_at(const tfk_sequence* s, int64_t sample, int64_t step) {
  return tfk_output_at(s, sample, s->reverse ? s->steps - 1 - step : step);
}

// A block is the samples that take their steps together. The longest come first.
enum { TFK_BLOCK = 36 };
typedef struct {
  int64_t count, sample[TFK_BLOCK], first_row[TFK_BLOCK], length[TFK_BLOCK];
} tfk_block;

// Calls run on each block of one thread's share of the samples.
void tfk_each_block(const tfk_plan*, int part, void (*run)(void* job, int part, const tfk_block*), void* job);

// These copy the state of a block's samples to and from rows of a slot's size.
void tfk_load_state(const tfk_layer*, const tfk_block*, tfk_state of_batch, tfk_state of_block);
void tfk_store_state(const tfk_layer*, const tfk_block*, tfk_state of_block, tfk_state of_batch);

// Returns how many samples of a block have more than so many rows.
int64_t tfk_longer_than(const tfk_block*, int64_t rows);

// The steps from start to end put out the state that a sample has after so many rows.
// Those from there to next, where its next row is, put out zeros.
typedef struct {
  int64_t start, end, next;
} tfk_span;
tfk_span tfk_span_after(const tfk_plan*, int64_t sample, int64_t rows);

#endif
