#include "api.h"

// A tensor that crosses in either direction. Its dimensions lie at offset in the
// call's buffer. Without a handle, its elements follow them there.
typedef struct {
  TFE_TensorHandle* handle;
  size_t offset, size;
  int dtype, rank;  // rank is -1 if the dimensions did not fit
} tfg_value;

// An attribute whose name lies at name in the request. It is a type if dtype is
// not 0, and otherwise the serialized AttrValue at offset.
typedef struct {
  size_t name, offset, size;
  int dtype;
} tfg_attr;

typedef struct {
  TFE_Context* context;
  TFE_Op* op;  // kept for the next call
  TFE_CancellationManager* cancellation;
  TF_Status* status;
  size_t device, copy_limit, reply_size;
  int attr_count, input_count, output_count, dropped_outputs, cancellable, one_thread;
  int repeat;  // op, if there is one, last ran with this name, device and attributes
} tfg_call;

// Runs the op whose name starts the request, and returns the status code.
int tfg_execute(tfg_call* call, const char* request, const tfg_attr* attrs, const tfg_value* inputs,
                const uint8_t* element_sizes, TFE_TensorHandle** handles, tfg_value* outputs, char* reply);
