#include "recurrent_layout.h"

#include <string.h>

#include "threads.h"

int64_t tfk_kept_input(const tfk_layer* l) {
  int slots = l->cell == TFK_SIMPLE ? TFK_SIMPLE_SLOTS : l->cell == TFK_LSTM ? TFK_LSTM_SLOTS : TFK_GRU_SLOTS;
  return slots * tfk_slot_size(l);
}

int64_t tfk_kept_size(const tfk_layer* l) { return tfk_stride(tfk_kept_input(l) + l->features); }

// An odd number of rows keeps the panels from competing in the cache.
static int64_t panel_size(const tfk_form* form, int64_t depth) { return (depth | 1) * form->lanes; }

int64_t tfk_panels_size(const tfk_form* form, int64_t depth, int64_t columns) {
  return tfk_parts_of(columns, form->lanes) * panel_size(form, depth);
}

void tfk_pack_panels(const tfk_form* form, int64_t depth, int64_t columns, const float* from, int64_t row_stride,
                     int64_t column_stride, float* panels) {
  for (int64_t column = 0; column < columns; column += form->lanes, panels += panel_size(form, depth)) {
    int64_t width = tfk_min(form->lanes, columns - column);
    memset(panels, 0, panel_size(form, depth) * sizeof(float));
    for (int64_t k = 0; k < depth; k++) {
      const float* row = from + k * row_stride + column * column_stride;
      if (column_stride == 1) {
        memcpy(panels + k * form->lanes, row, width * sizeof(float));
      } else {
        for (int64_t j = 0; j < width; j++) panels[k * form->lanes + j] = row[j * column_stride];
      }
    }
  }
}

tfk_product tfk_product_with(const tfk_form* form, int64_t depth, int64_t columns, const float* panels) {
  return (tfk_product){.depth = depth, .vectors = tfk_parts_of(columns, form->lanes), .a_step = 1,
                       .b = panels, .b_panel = panel_size(form, depth), .b_step = form->lanes};
}

tfk_offsets tfk_packed_offsets(const tfk_layer* l) {
  tfk_offsets at = {.recurrent_bias = tfk_sums_stride(l), .kernel = 2 * tfk_sums_stride(l)};
  at.recurrent = at.kernel + tfk_panels_size(l->form, l->features, tfk_sums_size(l));
  at.candidate = at.recurrent + tfk_panels_size(l->form, l->units, tfk_first_sums(l));
  at.end = at.candidate + tfk_panels_size(l->form, l->units, tfk_sums_size(l) - tfk_first_sums(l));
  return at;
}

// Two numbers of features have panels of one size, and one more float tells them apart.
int64_t tfk_packed_size(const tfk_layer* l) { return tfk_packed_offsets(l).end + l->features % 2; }

void tfk_pack(const tfk_layer* l, tfk_weights weights, float* packed) {
  tfk_offsets at = tfk_packed_offsets(l);
  int64_t sums = tfk_sums_size(l), first = tfk_first_sums(l);
  packed[tfk_packed_size(l) - 1] = 0;
  memset(packed, 0, at.kernel * sizeof(float));
  memcpy(packed + at.bias, weights.bias, sums * sizeof(float));
  if (l->cell == TFK_GRU) memcpy(packed + at.recurrent_bias, weights.bias + sums, sums * sizeof(float));
  tfk_pack_panels(l->form, l->features, sums, weights.kernel, sums, 1, packed + at.kernel);
  tfk_pack_panels(l->form, l->units, first, weights.recurrent, sums, 1, packed + at.recurrent);
  tfk_pack_panels(l->form, l->units, sums - first, weights.recurrent + first, sums, 1, packed + at.candidate);
}

// The multiplications that pay for starting a thread: about a sixth of a millisecond.
static const double THREAD_WORK = 6e6;
// What a unit's activations cost, in multiplications.
enum { ACTIVATION_WORK = 24 };

bool tfk_make_plan(const tfk_sequence* s, tfk_plan* plan) {
  int64_t* numbers = s->allocate(s->owner, (s->batch + 1 + s->batch * s->steps) * sizeof(int64_t));
  if (!numbers) return false;
  *plan = (tfk_plan){.sequence = s, .first_row = numbers, .step = numbers + s->batch + 1};
  int64_t rows = 0;
  for (int64_t sample = 0; sample < s->batch; sample++) {
    plan->first_row[sample] = rows;
    for (int64_t step = 0; step < s->steps; step++) {
      if (!s->mask || s->mask[step * s->batch + sample]) plan->step[rows++] = step;
    }
  }
  plan->first_row[s->batch] = rows;
  double work = (double)rows * (s->layer.features + s->layer.units + ACTIVATION_WORK) * tfk_sums_size(&s->layer);
  plan->threads = tfk_claim_threads(work / THREAD_WORK < s->batch ? work / THREAD_WORK : s->batch, s->threads);
  return true;
}

tfk_outcome tfk_end_plan(const tfk_plan* plan, bool allocated) {
  tfk_release_threads(plan->threads);
  return !allocated ? TFK_NO_MEMORY : tfk_interrupted(plan->sequence->ticket) ? TFK_INTERRUPTED : TFK_DONE;
}

// The threads get about as many rows each.
static int64_t first_sample(const tfk_plan* plan, int part) {
  int64_t batch = plan->sequence->batch, sample = 0;
  if (part == plan->threads) return batch;
  while (plan->first_row[sample] < plan->first_row[batch] * part / plan->threads) sample++;
  return sample;
}

static void add_by_length(tfk_block* block, const tfk_plan* plan, int64_t sample) {
  int64_t first_row = plan->first_row[sample], length = plan->first_row[sample + 1] - first_row, i = block->count++;
  for (; i > 0 && block->length[i - 1] < length; i--) {
    block->sample[i] = block->sample[i - 1], block->first_row[i] = block->first_row[i - 1], block->length[i] = block->length[i - 1];
  }
  block->sample[i] = sample, block->first_row[i] = first_row, block->length[i] = length;
}

void tfk_each_block(const tfk_plan* plan, int part, void (*run)(void* job, int part, const tfk_block*), void* job) {
  int64_t sample = first_sample(plan, part), end = first_sample(plan, part + 1);
  while (sample < end && !tfk_interrupted(plan->sequence->ticket)) {
    int64_t count = tfk_parts_of(end - sample, tfk_parts_of(end - sample, TFK_BLOCK));
    tfk_block block = {0};
    while (block.count < count) add_by_length(&block, plan, sample++);
    run(job, part, &block);
  }
}

int64_t tfk_longer_than(const tfk_block* block, int64_t rows) {
  int64_t count = block->count;
  while (count > 0 && block->length[count - 1] <= rows) count--;
  return count;
}

tfk_span tfk_span_after(const tfk_plan* plan, int64_t sample, int64_t rows) {
  const tfk_sequence* s = plan->sequence;
  int64_t next_row = plan->first_row[sample] + rows;
  tfk_span span = {.start = rows ? plan->step[next_row - 1] : 0};
  span.end = span.next = next_row < plan->first_row[sample + 1] ? plan->step[next_row] : s->steps;
  if (rows == 0 && s->hidden != TFK_HIDDEN_STATE) span.end = 0;
  if (rows > 0 && s->hidden == TFK_HIDDEN_ZEROS) span.end = span.start + 1;
  return span;
}

void tfk_load_state(const tfk_layer* l, const tfk_block* block, tfk_state of_batch, tfk_state of_block) {
  const float* from[] = {of_batch.h, of_batch.c};
  float* to[] = {of_block.h, of_block.c};
  for (int n = 0; n < tfk_state_count(l->cell); n++) {
    memset(to[n], 0, block->count * tfk_slot_size(l) * sizeof(float));
    for (int64_t i = 0; i < block->count; i++) {
      memcpy(to[n] + i * tfk_slot_size(l), from[n] + block->sample[i] * l->units, l->units * sizeof(float));
    }
  }
}

void tfk_store_state(const tfk_layer* l, const tfk_block* block, tfk_state of_block, tfk_state of_batch) {
  const float* from[] = {of_block.h, of_block.c};
  float* to[] = {of_batch.h, of_batch.c};
  for (int n = 0; n < tfk_state_count(l->cell); n++) {
    for (int64_t i = 0; i < block->count; i++) {
      memcpy(to[n] + block->sample[i] * l->units, from[n] + i * tfk_slot_size(l), l->units * sizeof(float));
    }
  }
}
