// Checks each form that this CPU runs against the cells' formulas in doubles: their values, and their
// gradients by central differences. It needs no TensorFlow, so it runs under sanitizers and emulators.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../recurrent.h"

enum { X, KERNEL, RECURRENT, BIAS, H, C, OPERANDS };
enum { OUTPUTS, LAST_H, LAST_C, RESULTS };
enum { MAX_UNITS = 80 };

typedef struct {
  int64_t size;
  float* at;
} array;

// Each array is an allocation of its exact size, so that the sanitizer sees any step past it.
static void* allocations[100];
static int allocated;

static void* allocate(void* owner, size_t bytes) {
  (void)owner;
  return allocations[allocated++] = malloc(bytes ? bytes : 1);
}

static double uniform(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 11) * 0x1p-52 - 1;
}

static array random_array(int64_t size, double scale) {
  array a = {size, allocate(NULL, size * sizeof(float))};
  for (int64_t i = 0; i < size; i++) a.at[i] = scale * uniform();
  return a;
}

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

static double column_product(const double* row, int64_t depth, const double* matrix, int64_t width, int64_t column) {
  double sum = 0;
  for (int64_t k = 0; k < depth; k++) sum += row[k] * matrix[k * width + column];
  return sum;
}

static void plain_step(const tfk_layer* l, double* const* in, const double* x, double* h, double* c) {
  int64_t n = l->units, width = tfk_gate_count(l->cell) * n;
  double of_x[4 * MAX_UNITS], of_h[4 * MAX_UNITS], reset[MAX_UNITS];
  for (int64_t j = 0; j < width; j++) {
    of_x[j] = column_product(x, l->features, in[KERNEL], width, j) + in[BIAS][j];
    of_h[j] = column_product(h, n, in[RECURRENT], width, j) + (l->cell == TFK_GRU ? in[BIAS][width + j] : 0);
  }
#define SUM(gate) (of_x[(gate) * n + j] + of_h[(gate) * n + j])
  for (int64_t j = 0; l->cell == TFK_GRU_RESET_BEFORE && j < n; j++) reset[j] = sigmoid(SUM(1)) * h[j];
  for (int64_t j = 0; j < n; j++) {
    if (l->cell == TFK_SIMPLE) {
      h[j] = tanh(SUM(0));
    } else if (l->cell == TFK_LSTM) {
      c[j] = sigmoid(SUM(1)) * c[j] + sigmoid(SUM(0)) * tanh(SUM(2));
      h[j] = sigmoid(SUM(3)) * tanh(c[j]);
    } else {
      double share = l->cell == TFK_GRU ? sigmoid(SUM(1)) * of_h[2 * n + j] : column_product(reset, n, in[RECURRENT], width, 2 * n + j);
      h[j] = sigmoid(SUM(0)) * h[j] + (1 - sigmoid(SUM(0))) * tanh(of_x[2 * n + j] + share);
    }
  }
}

// Returns the sum of the results, each times its weight, with one operand moved along a direction.
// If it gets the kernel's results, it also raises *error to their distance from its own.
static double plain_loss(const tfk_sequence* s, const array* operands, int moved, const float* direction, double distance,
                         const array* weights, const array* got, double* error) {
  double *in[OPERANDS], loss = 0;
  for (int o = 0; o < OPERANDS; o++) {
    in[o] = malloc((operands[o].size + 1) * sizeof(double));
    for (int64_t i = 0; i < operands[o].size; i++) in[o][i] = operands[o].at[i] + (o == moved ? distance * direction[i] : 0);
  }
  int64_t n = s->layer.units;
#define RESULT(result, index, value)                                                    \
  do {                                                                                  \
    loss += weights[result].at[index] * (value);                                        \
    double gap = got ? fabs(got[result].at[index] - (value)) : 0;                       \
    if (got && (gap > *error || isnan(gap))) *error = gap;                              \
  } while (0)
  for (int64_t sample = 0; sample < s->batch; sample++) {
    double *h = in[H] + sample * n, *c = in[C] + sample * n;
    bool begun = false;
    for (int64_t step = 0; step < s->steps; step++) {
      int64_t read = s->reverse ? s->steps - 1 - step : step;
      int64_t from = s->time_major ? read * s->batch + sample : sample * s->steps + read;
      int64_t to = s->time_major ? step * s->batch + sample : sample * s->steps + step;
      bool shown = !s->mask || s->mask[step * s->batch + sample];
      if (shown) plain_step(&s->layer, in, in[X] + from * s->layer.features, h, c), begun = true;
      bool is_state = shown || s->hidden == TFK_HIDDEN_STATE || (s->hidden == TFK_HIDDEN_PREVIOUS && begun);
      for (int64_t j = 0; j < n; j++) RESULT(OUTPUTS, to * n + j, is_state ? h[j] : 0);
    }
    for (int64_t j = 0; j < n; j++) RESULT(LAST_H, sample * n + j, h[j]);
    for (int64_t j = 0; s->layer.cell == TFK_LSTM && j < n; j++) RESULT(LAST_C, sample * n + j, c[j]);
  }
  for (int o = 0; o < OPERANDS; o++) free(in[o]);
  return loss;
}

// Returns what is wrong, or NULL.
static const char* check(tfk_sequence s, bool masked) {
  const tfk_layer* l = &s.layer;
  int64_t rows = s.batch * s.steps, width = tfk_gate_count(l->cell) * l->units, state = s.batch * l->units;
  array in[OPERANDS] = {random_array(rows * l->features, 1), random_array(l->features * width, 1 / sqrt(l->features)),
                        random_array(l->units * width, 1 / sqrt(l->units)), random_array((l->cell == TFK_GRU ? 2 : 1) * width, 1),
                        random_array(state, 1), random_array(state, 1)};
  array got[RESULTS], seeds[RESULTS], of[OPERANDS];
  for (int r = 0; r < RESULTS; r++) got[r] = random_array(r == OUTPUTS ? rows * l->units : state, 1), seeds[r] = random_array(got[r].size, 1);
  for (int o = 0; o < OPERANDS; o++) of[o] = random_array(in[o].size, 1);
  bool* mask = allocate(NULL, rows);
  for (int64_t i = 0; i < rows; i++) mask[i] = uniform() > -0.3 && i % s.batch != 2;  // one sample is empty
  s.mask = masked ? mask : NULL, s.allocate = allocate;

  tfk_weights weights = {in[KERNEL].at, in[RECURRENT].at, in[BIAS].at};
  tfk_state first = {in[H].at, in[C].at}, last = {got[LAST_H].at, got[LAST_C].at};
  float *packed = random_array(tfk_packed_size(l), 1).at, *kept = random_array(rows * tfk_kept_size(l), 1).at;
  tfk_pack(l, weights, packed);
  for (int training = 0; training < 2; training++) {
    double error = 0;
    if (tfk_forward(&s, in[X].at, packed, first, got[OUTPUTS].at, last, training ? kept : NULL) != TFK_DONE) return "the forward pass";
    plain_loss(&s, in, -1, NULL, 0, seeds, got, &error);
    if (!(error < 2e-6)) return "the values";
  }
  tfk_gradients gradients = {seeds[OUTPUTS].at, {seeds[LAST_H].at, seeds[LAST_C].at}, of[X].at,
                             {of[KERNEL].at, of[RECURRENT].at, of[BIAS].at}, {of[H].at, of[C].at}};
  if (tfk_backward(&s, weights, kept, &gradients) != TFK_DONE) return "the backward pass";
  for (int o = 0; o < (l->cell == TFK_LSTM ? OPERANDS : C); o++) {
    const double distance = 1e-6;
    float* direction = random_array(in[o].size, 1).at;
    double slope = 0, squares = 0;
    for (int64_t i = 0; i < in[o].size; i++) slope += of[o].at[i] * (double)direction[i], squares += of[o].at[i] * of[o].at[i];
    double rise = plain_loss(&s, in, o, direction, distance, seeds, NULL, NULL) - plain_loss(&s, in, o, direction, -distance, seeds, NULL, NULL);
    if (!(fabs(rise / (2 * distance) - slope) <= 1e-5 * (1 + sqrt(squares)))) return "a gradient";
  }
  return NULL;
}

int main(void) {
  // Batch, steps, features and units. The last has the work for two threads.
  const int64_t sizes[][4] = {{0, 3, 2, 2}, {2, 0, 2, 2}, {1, 1, 1, 1}, {1, 53, 3, 37}, {3, 5, 17, 3}, {5, 4, 4, 16},
                              {8, 3, 33, 7}, {41, 4, 5, 19}, {77, 3, 2, 5}, {23, 22, 70, 67}};
  int failures = 0;
  for (int64_t lanes = 4; lanes <= TFK_MAX_LANES; lanes *= 2) {
    const tfk_form* form = tfk_choose_form(lanes);
    int cases = 0;
    for (size_t i = 0; form->lanes == lanes && i < sizeof sizes / sizeof *sizes; i++) {
      for (int n = 0; n < 2 * TFK_CELLS; n++, cases++) {
        tfk_sequence s = {.layer = {form, n / 2, sizes[i][2], sizes[i][3]}, .batch = sizes[i][0], .steps = sizes[i][1],
                          .time_major = uniform() > 0, .reverse = uniform() > 0, .hidden = cases % TFK_HIDDEN_KINDS, .threads = 3};
        const char* wrong = check(s, n % 2);
        if (wrong) failures++, printf("%d lanes, sizes %zu, cell %d, masked %d: %s went wrong\n", (int)lanes, i, n / 2, n % 2, wrong);
        while (allocated > 0) free(allocations[--allocated]);
      }
    }
    printf("%d lanes: %d cases\n", (int)lanes, cases);
  }
  return failures > 0;
}
