#include <string.h>

#include "recurrent_layout.h"
#include "threads.h"

// The inputs of about so many rows share one product, even if a block has few samples.
enum { PROJECTED_ROWS = 48 };

typedef struct {
  tfk_plan plan;
  const float *x, *packed;
  tfk_state first, last;
  float *outputs, *kept;

  // Each thread has so many rows of these. Spare stands for kept if that is NULL.
  int64_t block_rows, projected_rows;
  float *h, *c, *of_h, *spare, *of_x;
} forward_job;

// A worker is one thread's view of the job, for one block.
typedef struct {
  const forward_job* job;
  const tfk_layer* layer;
  const tfk_block* block;
  tfk_offsets at;
  int64_t slot_size, sums_stride, kept_size;
  float *h, *c, *of_h, *kept, *of_x;
} worker;

static void put_out(const worker* w, int64_t i, int64_t rows) {
  if (!w->job->outputs) return;
  int64_t sample = w->block->sample[i], units = w->layer->units;
  tfk_span span = tfk_span_after(&w->job->plan, sample, rows);
  for (int64_t step = span.start; step < span.next; step++) {
    float* output = w->job->outputs + tfk_output_at(w->job->plan.sequence, sample, step) * units;
    if (step < span.end) {
      memcpy(output, w->h + i * w->slot_size, units * sizeof(float));
    } else {
      memset(output, 0, units * sizeof(float));
    }
  }
}

// Computes the inputs' share of the sums, for the samples' rows from one number on. It returns the
// number after the last that there was room for.
static int64_t project(const worker* w, int64_t number) {
  const tfk_layer* l = w->layer;
  const tfk_plan* plan = &w->job->plan;
  int64_t picks[PROJECTED_ROWS], count;
  tfk_product p = tfk_product_with(l->form, l->features, tfk_sums_size(l), w->job->packed + w->at.kernel);
  for (; (count = tfk_longer_than(w->block, number)) > 0 && p.rows + count <= PROJECTED_ROWS; number++) {
    for (int64_t i = 0; i < count; i++) {
      int64_t row = w->block->first_row[i] + number, at = tfk_input_at(plan->sequence, w->block->sample[i], plan->step[row]);
      picks[p.rows++] = at;
      if (w->job->kept) memcpy(w->kept + row * w->kept_size + tfk_kept_input(l), w->job->x + at * l->features, l->features * sizeof(float));
    }
  }
  p.a = w->job->x, p.a_stride = l->features, p.picks = picks;
  p.addend = w->job->packed + w->at.bias;
  p.c = w->of_x, p.c_stride = w->sums_stride;
  l->form->multiply(&p);
  return number;
}

static void apply(const worker* w, tfk_gates gates, int64_t count, const int64_t* kept_rows, float* of_x) {
  for (int64_t i = 0; i < count; i++) {
    gates(&(tfk_step){.units = w->layer->units, .slot_size = w->slot_size,
                      .h = w->h + i * w->slot_size, .c = w->c + i * w->slot_size, .kept = w->kept + kept_rows[i] * w->kept_size,
                      .of_x = of_x + i * w->sums_stride, .of_h = w->of_h + i * w->sums_stride});
  }
}

// Takes the row of that number, for so many samples.
static void advance(const worker* w, int64_t number, int64_t count, float* of_x) {
  const tfk_layer* l = w->layer;
  int64_t kept_rows[TFK_BLOCK];
  for (int64_t i = 0; i < count; i++) kept_rows[i] = w->job->kept ? w->block->first_row[i] + number : i;

  tfk_product p = tfk_product_with(l->form, l->units, tfk_first_sums(l), w->job->packed + w->at.recurrent);
  p.rows = count, p.a = w->h, p.a_stride = w->slot_size, p.from_right = number % 2;
  p.addend = w->job->packed + w->at.recurrent_bias;
  p.c = w->of_h, p.c_stride = w->sums_stride;
  l->form->multiply(&p);
  if (l->cell == TFK_GRU_RESET_BEFORE) {
    apply(w, l->form->reset_state, count, kept_rows, of_x);
    p.a = w->kept + TFK_RESET_TERM * w->slot_size, p.a_stride = w->kept_size, p.picks = kept_rows;
    p.b = w->job->packed + w->at.candidate, p.vectors = w->slot_size / l->form->lanes;
    p.c += 2 * l->units;
    l->form->multiply(&p);
  }
  apply(w, l->form->forward[l->cell], count, kept_rows, of_x);
  for (int64_t i = 0; i < count; i++) put_out(w, i, number + 1);
}

static void run_block(void* shared, int part, const tfk_block* block) {
  const forward_job* job = shared;
  const tfk_sequence* s = job->plan.sequence;
  const tfk_layer* l = &s->layer;
  worker w = {.job = job, .layer = l, .block = block, .at = tfk_packed_offsets(l),
              .slot_size = tfk_slot_size(l), .sums_stride = tfk_sums_stride(l), .kept_size = tfk_kept_size(l)};
  int64_t first = part * job->block_rows;
  w.h = job->h + first * w.slot_size, w.c = job->c + first * w.slot_size, w.of_h = job->of_h + first * w.sums_stride;
  w.kept = job->kept ? job->kept : job->spare + first * w.kept_size;
  w.of_x = job->of_x + part * job->projected_rows * w.sums_stride;

  tfk_load_state(l, block, job->first, (tfk_state){w.h, w.c});
  for (int64_t i = 0; i < block->count; i++) put_out(&w, i, 0);
  for (int64_t number = 0; number < block->length[0] && !tfk_interrupted(s->ticket);) {
    float* of_x = w.of_x;
    for (int64_t end = project(&w, number); number < end; number++) {
      int64_t count = tfk_longer_than(block, number);
      advance(&w, number, count, of_x);
      of_x += count * w.sums_stride;
    }
  }
  tfk_store_state(l, block, (tfk_state){w.h, w.c}, job->last);
}

static void run_part(void* job, int part) { tfk_each_block(&((forward_job*)job)->plan, part, run_block, job); }

tfk_outcome tfk_forward(const tfk_sequence* s, const float* x, const float* packed, tfk_state first, float* outputs, tfk_state last,
                        float* kept) {
  const tfk_layer* l = &s->layer;
  forward_job job = {.x = x, .packed = packed, .first = first, .last = last, .outputs = outputs, .kept = kept,
                     .block_rows = tfk_min(s->batch, TFK_BLOCK), .projected_rows = tfk_min(s->batch * s->steps, PROJECTED_ROWS)};
  if (!tfk_make_plan(s, &job.plan)) return TFK_NO_MEMORY;
  int64_t rows = job.plan.threads * job.block_rows;
  bool allocated = (job.h = tfk_floats(s, rows * tfk_slot_size(l))) && (job.c = tfk_floats(s, rows * tfk_slot_size(l))) &&
                   (job.of_h = tfk_floats(s, rows * tfk_sums_stride(l))) &&
                   (job.of_x = tfk_floats(s, job.plan.threads * job.projected_rows * tfk_sums_stride(l))) &&
                   (kept || (job.spare = tfk_floats(s, rows * tfk_kept_size(l))));
  if (allocated) tfk_in_parallel(job.plan.threads, run_part, &job);
  return tfk_end_plan(&job.plan, allocated);
}
