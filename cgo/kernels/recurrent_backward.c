// The backward pass goes through each block's steps from last to first, and keeps the gradients of
// all rows' sums. From those come the gradients of the weights, in a few long products.
#include <string.h>

#include "recurrent_layout.h"
#include "threads.h"

typedef struct {
  tfk_plan plan;
  const tfk_layer* layer;
  const float* kept;
  const tfk_gradients* gradients;
  int64_t slot_size, sums_stride, kept_size;

  float *kernel, *recurrent, *candidate;  // transposed and packed
  float *of_x, *of_h;                     // for all rows; they are the same unless the cell is TFK_GRU
  float* zeros;

  // Each thread has so many rows of these.
  int64_t block_rows, result_stride;
  float *h, *c, *result;
} backward_job;

typedef struct {
  const backward_job* job;
  const tfk_block* block;
  float *h, *c, *result;
} worker;

// Adds the gradients of the outputs that are the sample's state after so many rows.
static void take_in(const worker* w, int64_t i, int64_t rows) {
  const backward_job* job = w->job;
  if (!job->gradients->outputs) return;
  int64_t sample = w->block->sample[i], units = job->layer->units;
  tfk_span span = tfk_span_after(&job->plan, sample, rows);
  for (int64_t step = span.start; step < span.end; step++) {
    const float* of_output = job->gradients->outputs + tfk_output_at(job->plan.sequence, sample, step) * units;
    job->layer->form->accumulate(w->h + i * job->slot_size, of_output, units);
  }
}

static void apply(const worker* w, tfk_gates gates, int64_t count, const int64_t* rows) {
  const backward_job* job = w->job;
  for (int64_t i = 0; i < count; i++) {
    gates(&(tfk_step){.units = job->layer->units, .slot_size = job->slot_size,
                      .h = w->h + i * job->slot_size, .c = w->c + i * job->slot_size, .kept = (float*)job->kept + rows[i] * job->kept_size,
                      .of_x = job->of_x + rows[i] * job->sums_stride, .of_h = job->of_h + rows[i] * job->sums_stride,
                      .of_reset = w->result + i * job->result_stride});
  }
}

// Returns the product of some rows' gradients with a transposed weight, into the worker's result.
static tfk_product product_of(const worker* w, int64_t count, const int64_t* rows, const float* sums, int64_t depth, int64_t columns,
                              const float* panels) {
  tfk_product p = tfk_product_with(w->job->layer->form, depth, columns, panels);
  p.rows = count, p.a = sums, p.a_stride = w->job->sums_stride, p.picks = rows;
  p.addend = w->job->zeros;
  p.c = w->result, p.c_stride = w->job->result_stride;
  return p;
}

// Undoes the row of that number.
static void retreat(const worker* w, int64_t number) {
  const backward_job* job = w->job;
  const tfk_layer* l = job->layer;
  int64_t count = tfk_longer_than(w->block, number), rows[TFK_BLOCK];
  for (int64_t i = 0; i < count; i++) {
    rows[i] = w->block->first_row[i] + number;
    take_in(w, i, number + 1);
  }
  if (l->cell == TFK_GRU_RESET_BEFORE) {
    apply(w, l->form->candidate_gradient, count, rows);
    tfk_product of_reset = product_of(w, count, rows, job->of_x + 2 * l->units, l->units, l->units, job->candidate);
    l->form->multiply(&of_reset);
  }
  apply(w, l->form->backward[l->cell], count, rows);

  tfk_product p = product_of(w, count, rows, job->of_h, tfk_first_sums(l), l->units, job->recurrent);
  p.addend = p.c = w->h, p.addend_stride = p.c_stride = job->slot_size;
  l->form->multiply(&p);
  if (!job->gradients->x) return;
  p = product_of(w, count, rows, job->of_x, tfk_sums_size(l), l->features, job->kernel);
  l->form->multiply(&p);
  for (int64_t i = 0; i < count; i++) {
    int64_t at = tfk_input_at(job->plan.sequence, w->block->sample[i], job->plan.step[rows[i]]);
    memcpy(job->gradients->x + at * l->features, w->result + i * job->result_stride, l->features * sizeof(float));
  }
}

static void zero_hidden_inputs(const backward_job* job, int64_t sample) {
  const tfk_sequence* s = job->plan.sequence;
  int64_t features = job->layer->features;
  for (int64_t step = 0; s->mask && job->gradients->x && step < s->steps; step++) {
    if (!s->mask[step * s->batch + sample]) memset(job->gradients->x + tfk_input_at(s, sample, step) * features, 0, features * sizeof(float));
  }
}

static void run_block(void* shared, int part, const tfk_block* block) {
  const backward_job* job = shared;
  int64_t first = part * job->block_rows;
  worker w = {job, block, job->h + first * job->slot_size, job->c + first * job->slot_size, job->result + first * job->result_stride};
  tfk_load_state(job->layer, block, job->gradients->last, (tfk_state){w.h, w.c});
  for (int64_t number = block->length[0] - 1; number >= 0 && !tfk_interrupted(job->plan.sequence->ticket); number--) retreat(&w, number);
  for (int64_t i = 0; i < block->count; i++) {
    take_in(&w, i, 0);
    zero_hidden_inputs(job, block->sample[i]);
  }
  tfk_store_state(job->layer, block, (tfk_state){w.h, w.c}, job->gradients->first);
}

static void run_part(void* job, int part) { tfk_each_block(&((backward_job*)job)->plan, part, run_block, job); }

// A term is some columns of a weight's gradient: over all rows, the sum of an operand times the
// gradient of the sums that it went into.
typedef struct {
  const float* operand;  // among what the first row kept, or NULL for the 1 that a bias multiplies
  int64_t height;
  const float* sums;
  int64_t width;
  float* gradient;
  float* padded;  // the same, in rows of whole vectors
} term;

typedef struct {
  const backward_job* job;
  int count;
  term terms[4];
} weights_job;

// So many rows are summed at a time, while their strip of gradients is in the cache.
enum { SUMMED_ROWS = 96 };

// Each thread takes some columns of every term, so the order of each sum is always the same.
static void sum_part(void* shared, int part) {
  static const float one = 1;
  const weights_job* weights = shared;
  const backward_job* job = weights->job;
  const tfk_form* form = job->layer->form;
  int64_t rows = job->plan.first_row[job->plan.sequence->batch];
  for (int64_t row = 0; row < rows && !tfk_interrupted(job->plan.sequence->ticket); row += SUMMED_ROWS) {
    for (const term* t = weights->terms; t < weights->terms + weights->count; t++) {
      int64_t vectors = tfk_parts_of(t->width, form->lanes), first = vectors * part / job->plan.threads;
      tfk_product p = {.rows = t->height, .depth = tfk_min(SUMMED_ROWS, rows - row), .vectors = vectors * (part + 1) / job->plan.threads - first,
                       .a = &one, .b = t->sums + row * job->sums_stride + first * form->lanes, .b_panel = form->lanes, .b_step = job->sums_stride};
      if (t->operand) p.a = t->operand + row * job->kept_size, p.a_stride = 1, p.a_step = job->kept_size;
      p.addend = p.c = t->padded + first * form->lanes, p.addend_stride = p.c_stride = tfk_stride(t->width);
      form->multiply(&p);
    }
  }
}

static bool sum_weights(const backward_job* job) {
  const tfk_layer* l = job->layer;
  tfk_weights of = job->gradients->weights;
  int64_t sums = tfk_sums_size(l), first = tfk_first_sums(l);
  weights_job weights = {job, 3, {
      {job->kept + tfk_kept_input(l), l->features, job->of_x, sums, of.kernel, NULL},
      {NULL, 1, job->of_x, sums, of.bias, NULL},
      {job->kept + TFK_H * job->slot_size, l->units, job->of_h, first, of.recurrent, NULL},
  }};
  if (l->cell == TFK_GRU) weights.terms[weights.count++] = (term){NULL, 1, job->of_h, sums, of.bias + sums, NULL};
  if (l->cell == TFK_GRU_RESET_BEFORE) {
    weights.terms[weights.count++] =
        (term){job->kept + TFK_RESET_TERM * job->slot_size, l->units, job->of_x + first, l->units, of.recurrent + first, NULL};
  }
  for (term* t = weights.terms; t < weights.terms + weights.count; t++) {
    if (!(t->padded = tfk_floats(job->plan.sequence, t->height * tfk_stride(t->width)))) return false;
    memset(t->padded, 0, t->height * tfk_stride(t->width) * sizeof(float));
  }
  tfk_in_parallel(job->plan.threads, sum_part, &weights);
  for (const term* t = weights.terms; t < weights.terms + weights.count; t++) {
    for (int64_t i = 0; i < t->height; i++) memcpy(t->gradient + i * sums, t->padded + i * tfk_stride(t->width), t->width * sizeof(float));
  }
  return true;
}

// Returns so many columns of a weight, transposed and packed, or NULL.
static float* transposed(const backward_job* job, const float* weight, int64_t height, int64_t columns) {
  const tfk_layer* l = job->layer;
  float* panels = tfk_floats(job->plan.sequence, tfk_panels_size(l->form, columns, height));
  if (panels) tfk_pack_panels(l->form, columns, height, weight, 1, tfk_sums_size(l), panels);
  return panels;
}

static bool prepare(backward_job* job, tfk_weights weights) {
  const tfk_sequence* s = job->plan.sequence;
  const tfk_layer* l = job->layer;
  int64_t rows = job->plan.threads * job->block_rows, first = tfk_first_sums(l);
  int64_t all_sums = s->batch * s->steps * job->sums_stride;  // whatever the mask, so that memory can be used again
  bool allocated = (job->h = tfk_floats(s, rows * job->slot_size)) && (job->c = tfk_floats(s, rows * job->slot_size)) &&
                   (job->result = tfk_floats(s, rows * job->result_stride)) && (job->zeros = tfk_floats(s, job->result_stride)) &&
                   (job->of_x = tfk_floats(s, all_sums)) && (job->of_h = l->cell == TFK_GRU ? tfk_floats(s, all_sums) : job->of_x) &&
                   (job->recurrent = transposed(job, weights.recurrent, l->units, first)) &&
                   (l->cell != TFK_GRU_RESET_BEFORE || (job->candidate = transposed(job, weights.recurrent + first, l->units, l->units))) &&
                   (!job->gradients->x || (job->kernel = transposed(job, weights.kernel, l->features, tfk_sums_size(l))));
  if (allocated) memset(job->zeros, 0, job->result_stride * sizeof(float));
  return allocated;
}

tfk_outcome tfk_backward(const tfk_sequence* s, tfk_weights weights, const float* kept, const tfk_gradients* gradients) {
  const tfk_layer* l = &s->layer;
  backward_job job = {.layer = l, .kept = kept, .gradients = gradients,
                      .slot_size = tfk_slot_size(l), .sums_stride = tfk_sums_stride(l), .kept_size = tfk_kept_size(l),
                      .block_rows = tfk_min(s->batch, TFK_BLOCK), .result_stride = tfk_stride(l->features > l->units ? l->features : l->units)};
  if (!tfk_make_plan(s, &job.plan)) return TFK_NO_MEMORY;
  bool allocated = prepare(&job, weights);
  if (allocated) tfk_in_parallel(job.plan.threads, run_part, &job);
  return tfk_end_plan(&job.plan, allocated && sum_weights(&job));
}
