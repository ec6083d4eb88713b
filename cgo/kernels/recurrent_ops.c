// The ops that run recurrent.h: _TfgopherPackRecurrent, _TfgopherRecurrent and _TfgopherRecurrentGrad.
// A file can name them too, so they trust no attribute and no shape.
#include <stdio.h>

#include "api.h"
#include "recurrent.h"

typedef struct {
  int64_t cell, units, lanes, hidden, threads, state_count;
  unsigned char time_major, reverse, sequences, training, input_gradient, needs_steps;
} settings;

// All three ops have all of these.
static const char* const ATTRS[] = {
    "cell: int >= 0",  // a tfk_cell
    "units: int >= 1",
    "lanes: int = 16",       // the most floats in a vector
    "hidden: int >= 0 = 0",  // a tfk_hidden
    "threads: int = 1",
    "time_major: bool = false",
    "reverse: bool = false",
    "sequences: bool = false",       // whether there are outputs, beside the last state
    "training: bool = false",        // whether anything is kept
    "input_gradient: bool = false",  // whether that of x is wanted
    "needs_steps: bool = false",     // whether to refuse an empty sequence
    "N: int >= 1 = 1",               // the tensors of the state
    NULL,
};

// These bounds keep every size that is computed from overflowing.
static const int64_t MAX_UNITS = 1 << 24, MAX_FEATURES = 1 << 30;
static const double MAX_FLOATS = 0x1p48;

static void* create(TF_OpKernelConstruction* construction) {
  settings* s = calloc(1, sizeof(settings));
  if (!s) abort();
  TF_Status* status = tfk.NewStatus();
  const char *int_names[] = {"cell", "units", "lanes", "hidden", "threads", "N"};
  const char *bool_names[] = {"time_major", "reverse", "sequences", "training", "input_gradient", "needs_steps"};
  int64_t* ints[] = {&s->cell, &s->units, &s->lanes, &s->hidden, &s->threads, &s->state_count};
  unsigned char* bools[] = {&s->time_major, &s->reverse, &s->sequences, &s->training, &s->input_gradient, &s->needs_steps};
  for (size_t i = 0; i < sizeof ints / sizeof *ints && !tfk.GetCode(status); i++) {
    tfk.OpKernelConstruction_GetAttrInt64(construction, int_names[i], ints[i], status);
  }
  for (size_t i = 0; i < sizeof bools / sizeof *bools && !tfk.GetCode(status); i++) {
    tfk.OpKernelConstruction_GetAttrBool(construction, bool_names[i], bools[i], status);
  }
  if (!tfk.GetCode(status) && (s->cell < 0 || s->cell >= TFK_CELLS || s->hidden < 0 || s->hidden >= TFK_HIDDEN_KINDS || s->units < 1 ||
                               s->units > MAX_UNITS || s->state_count != tfk_state_count(s->cell))) {
    tfk.SetStatus(status, TFK_INVALID_ARGUMENT, "the attributes describe no recurrent layer");
  }
  if (tfk.GetCode(status)) tfk.OpKernelConstruction_Failure(construction, status);
  tfk.DeleteStatus(status);
  return s;
}

enum { MAX_INPUTS_AND_OUTPUTS = 16, MESSAGE_SIZE = 200 };

// A call holds the tensors of one run of a kernel. After its first failure, the functions on it do nothing.
typedef struct {
  const settings* settings;
  TF_OpKernelContext* context;
  TF_Status* status;
  int next_input, next_output, held;
  TF_Tensor* tensors[MAX_INPUTS_AND_OUTPUTS + TFK_MAX_ALLOCATIONS];
} call;

static bool ok(const call* c) { return !tfk.GetCode(c->status); }

static void fail(call* c, int code, const char* message) {
  if (ok(c)) tfk.SetStatus(c->status, code, message);
}

// An empty tensor may have no memory, but NULL would mean a failure.
static void* hold(call* c, TF_Tensor* t) {
  static int64_t nothing;
  if (t) c->tensors[c->held++] = t;
  if (!ok(c)) return NULL;
  return tfk.TensorElementCount(t) > 0 ? tfk.TensorData(t) : &nothing;
}

static void finish(call* c) {
  if (!ok(c)) tfk.OpKernelContext_Failure(c->context, c->status);
  while (c->held > 0) tfk.DeleteTensor(c->tensors[--c->held]);
  tfk.DeleteStatus(c->status);
}

enum { ANY = -1 };

typedef struct {
  int rank;
  int64_t dims[3];
} shape;

// Returns the data of the next input, which must have that shape. It fills in the sizes that are ANY.
static void* input_like(call* c, const char* name, shape* want) {
  TF_Tensor* t = NULL;
  if (ok(c)) tfk.GetInput(c->context, c->next_input++, &t, c->status);
  void* data = hold(c, t);
  if (!data) return NULL;
  char message[MESSAGE_SIZE];
  if (tfk.NumDims(t) != want->rank) {
    snprintf(message, sizeof message, "a recurrent layer's %s must have %d axes, got %d", name, want->rank, tfk.NumDims(t));
    fail(c, TFK_INVALID_ARGUMENT, message);
  }
  for (int axis = 0; ok(c) && axis < want->rank; axis++) {
    if (want->dims[axis] == ANY) want->dims[axis] = tfk.Dim(t, axis);
    if (want->dims[axis] == tfk.Dim(t, axis)) continue;
    snprintf(message, sizeof message, "a recurrent layer's %s must have size %lld on axis %d, got %lld", name, (long long)want->dims[axis],
             axis, (long long)tfk.Dim(t, axis));
    fail(c, TFK_INVALID_ARGUMENT, message);
  }
  return data;
}

static void* input(call* c, const char* name, shape want) { return input_like(c, name, &want); }

static float* output(call* c, shape s) {
  if (!ok(c)) return NULL;
  size_t bytes = sizeof(float);
  for (int axis = 0; axis < s.rank; axis++) bytes *= s.dims[axis];
  return hold(c, tfk.AllocateOutput(c->context, c->next_output++, TFK_FLOAT, s.dims, s.rank, bytes, c->status));
}

// Returns NULL for an output that is not wanted, which is left empty.
static float* optional_output(call* c, bool wanted, shape s) {
  float* data = output(c, wanted ? s : (shape){1, {0}});
  return wanted ? data : NULL;
}

static void* allocate(void* owner, size_t bytes) {
  call* c = owner;
  TF_AllocatorAttributes attributes = {offsetof(TF_AllocatorAttributes, on_host) + 1, true};
  return hold(c, tfk.AllocateTemp(c->context, TFK_UINT8, &(int64_t){bytes}, 1, &attributes, c->status));
}

static tfk_layer layer_of(call* c, int64_t features) {
  if (features < 1 || features > MAX_FEATURES) {
    fail(c, TFK_INVALID_ARGUMENT, "a recurrent layer's kernel takes from 1 to 2^30 features");
    features = 1;
  }
  return (tfk_layer){tfk_choose_form(c->settings->lanes), c->settings->cell, features, c->settings->units};
}

static int64_t sums_size(const settings* s) { return tfk_gate_count(s->cell) * s->units; }

static shape bias_shape(const settings* s) { return s->cell == TFK_GRU ? (shape){2, {2, sums_size(s)}} : (shape){1, {sums_size(s)}}; }

static shape steps_shape(const tfk_sequence* s, int64_t size) {
  return s->time_major ? (shape){3, {s->steps, s->batch, size}} : (shape){3, {s->batch, s->steps, size}};
}

static shape kept_shape(const tfk_sequence* s) { return (shape){2, {s->batch * s->steps, tfk_kept_size(&s->layer)}}; }

// Both passes take x, the ticket, a state and perhaps a mask first. This reads them, and returns x.
static const float* begin_pass(call* c, int other_inputs, tfk_sequence* s, tfk_state* state) {
  const settings* set = c->settings;
  shape of_x = {3, {ANY, ANY, ANY}};
  const float* x = input_like(c, "input", &of_x);
  const int64_t* ticket = input(c, "ticket", (shape){0});
  *s = (tfk_sequence){.layer = layer_of(c, of_x.dims[2]), .time_major = set->time_major, .reverse = set->reverse, .hidden = set->hidden,
                      .threads = set->threads, .allocate = allocate, .owner = c};
  double size = (of_x.dims[0] + 1.0) * (of_x.dims[1] + 1.0) * tfk_kept_size(&s->layer);
  if (size > MAX_FLOATS) fail(c, TFK_RESOURCE_EXHAUSTED, "a recurrent layer's input is too large");
  if (!ok(c)) return NULL;
  s->batch = of_x.dims[set->time_major], s->steps = of_x.dims[!set->time_major], s->ticket = *ticket;
  if (set->needs_steps && s->steps == 0) fail(c, TFK_INVALID_ARGUMENT, "a recurrent layer's input must have a step");
  state->h = input(c, "state", (shape){2, {s->batch, set->units}});
  if (set->cell == TFK_LSTM) state->c = input(c, "state", (shape){2, {s->batch, set->units}});
  int masks = tfk.NumInputs(c->context) - c->next_input - other_inputs;
  if (masks > 1) fail(c, TFK_INVALID_ARGUMENT, "a recurrent layer takes one mask");
  if (masks == 1) s->mask = input(c, "mask", (shape){2, {s->steps, s->batch}});
  return x;
}

static tfk_state state_output(call* c, const tfk_sequence* s) {
  tfk_state state = {output(c, (shape){2, {s->batch, s->layer.units}}), NULL};
  if (s->layer.cell == TFK_LSTM) state.c = output(c, (shape){2, {s->batch, s->layer.units}});
  return state;
}

static void report(call* c, tfk_outcome outcome) {
  if (outcome == TFK_NO_MEMORY) fail(c, TFK_RESOURCE_EXHAUSTED, "there is not enough memory for a recurrent layer");
  if (outcome == TFK_INTERRUPTED) fail(c, TFK_CANCELLED, "a recurrent layer was interrupted");
}

static void pack(void* kernel, TF_OpKernelContext* context) {
  call c = {.settings = kernel, .context = context, .status = tfk.NewStatus()};
  shape of_kernel = {2, {ANY, sums_size(kernel)}};
  tfk_weights weights = {.kernel = input_like(&c, "kernel", &of_kernel)};
  weights.recurrent = input(&c, "recurrent kernel", (shape){2, {c.settings->units, sums_size(kernel)}});
  weights.bias = input(&c, "bias", bias_shape(kernel));
  tfk_layer layer = layer_of(&c, of_kernel.dims[0]);
  float* packed = output(&c, (shape){1, {tfk_packed_size(&layer)}});
  if (ok(&c)) tfk_pack(&layer, weights, packed);
  finish(&c);
}

static void forward(void* kernel, TF_OpKernelContext* context) {
  call c = {.settings = kernel, .context = context, .status = tfk.NewStatus()};
  tfk_sequence s;
  tfk_state first = {0};
  const float* x = begin_pass(&c, 1, &s, &first);
  const float* packed = input(&c, "packed weights", (shape){1, {tfk_packed_size(&s.layer)}});
  tfk_state last = state_output(&c, &s);
  float* outputs = optional_output(&c, c.settings->sequences, steps_shape(&s, s.layer.units));
  float* kept = optional_output(&c, c.settings->training, kept_shape(&s));
  if (ok(&c)) report(&c, tfk_forward(&s, x, packed, first, outputs, last, kept));
  finish(&c);
}

static void backward(void* kernel, TF_OpKernelContext* context) {
  call c = {.settings = kernel, .context = context, .status = tfk.NewStatus()};
  tfk_sequence s;
  tfk_gradients of = {0};
  begin_pass(&c, 4, &s, &of.last);
  shape of_kernel = {2, {s.layer.features, sums_size(kernel)}}, of_recurrent = {2, {s.layer.units, sums_size(kernel)}};
  tfk_weights weights = {.kernel = input(&c, "kernel", of_kernel)};
  weights.recurrent = input(&c, "recurrent kernel", of_recurrent);
  const float* kept = input(&c, "kept values", kept_shape(&s));
  if (c.settings->sequences) of.outputs = input(&c, "gradient of the outputs", steps_shape(&s, s.layer.units));
  of.first = state_output(&c, &s);
  of.x = optional_output(&c, c.settings->input_gradient, steps_shape(&s, s.layer.features));
  of.weights.kernel = output(&c, of_kernel);
  of.weights.recurrent = output(&c, of_recurrent);
  of.weights.bias = output(&c, bias_shape(kernel));
  if (ok(&c)) report(&c, tfk_backward(&s, weights, kept, &of));
  finish(&c);
}

// The C API cannot read attributes here, so whoever adds the op says what its shapes are.
static void infer_shapes(TF_ShapeInferenceContext* context, TF_Status* status) { tfk.ShapeInferenceContextSetUnknownShape(context, status); }

typedef struct {
  const char *name, *inputs[9], *outputs[6];
  void (*compute)(void*, TF_OpKernelContext*);
} definition;

static const definition OPS[] = {
    {"_TfgopherPackRecurrent", {"kernel: float", "recurrent: float", "bias: float"}, {"packed: float"}, pack},
    {"_TfgopherRecurrent",
     {"x: float", "ticket: int64", "first: N * float", "mask: M * bool", "packed: float"},
     {"last: N * float", "outputs: float", "kept: float"},
     forward},
    {"_TfgopherRecurrentGrad",
     {"x: float", "ticket: int64", "of_last: N * float", "mask: M * bool", "kernel: float", "recurrent: float", "kept: float", "of_outputs: float"},
     {"of_first: N * float", "of_x: float", "of_kernel: float", "of_recurrent: float", "of_bias: float"},
     backward},
};

void tfk_register_recurrent(TF_Status* status) {
  for (const definition* d = OPS; d < OPS + sizeof OPS / sizeof *OPS && !tfk.GetCode(status); d++) {
    TF_OpDefinitionBuilder* op = tfk.NewOpDefinitionBuilder(d->name);
    for (const char* const* spec = d->inputs; *spec; spec++) tfk.OpDefinitionBuilderAddInput(op, *spec);
    for (const char* const* spec = d->outputs; *spec; spec++) tfk.OpDefinitionBuilderAddOutput(op, *spec);
    for (const char* const* spec = ATTRS; *spec; spec++) tfk.OpDefinitionBuilderAddAttr(op, *spec);
    tfk.OpDefinitionBuilderAddAttr(op, "M: int >= 0 = 0");
    tfk.OpDefinitionBuilderSetShapeInferenceFunction(op, infer_shapes);
    tfk.RegisterOpDefinition(op, status);
    if (!tfk.GetCode(status)) tfk.RegisterKernelBuilder(d->name, tfk.NewKernelBuilder(d->name, "CPU", create, d->compute, free), status);
  }
}
