#include "execute.h"

static int failed(const tfg_call* call) { return TF_GetCode(call->status) != 0; }

static void set_attr(tfg_call* call, const char* request, const tfg_attr* attr) {
  if (attr->dtype) {
    TFE_OpSetAttrType(call->op, request + attr->name, attr->dtype);
  } else {
    TFE_OpSetAttrValueProto(call->op, request + attr->name, request + attr->offset, attr->size, call->status);
  }
}

static void add_input(tfg_call* call, const char* request, const tfg_value* input) {
  if (input->handle) {
    TFE_OpAddInput(call->op, input->handle, call->status);
    return;
  }
  const int64_t* dims = (const int64_t*)(request + input->offset);
  TF_Tensor* tensor = TF_AllocateTensor(input->dtype, dims, input->rank, input->size);
  if (!tensor || (input->size && !TF_TensorData(tensor))) {
    TF_SetStatus(call->status, 8, "out of memory for an operand");
  } else {
    if (input->size) memcpy(TF_TensorData(tensor), dims + input->rank, input->size);
    TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, call->status);
    if (handle) TFE_OpAddInput(call->op, handle, call->status);
    TFE_DeleteTensorHandle(handle);
  }
  TF_DeleteTensor(tensor);
}

// Describes a result at reply + used, and returns how much of the reply is then used.
static size_t describe(tfg_call* call, const uint8_t* element_sizes, tfg_value* output, char* reply, size_t used) {
  TFE_TensorHandle* handle = output->handle;
  output->dtype = TFE_TensorHandleDataType(handle);
  output->rank = TFE_TensorHandleNumDims(handle, call->status);
  output->offset = used;
  output->size = 0;
  if (output->rank < 0 || used + output->rank * sizeof(int64_t) > call->reply_size) {
    output->rank = -1;
    return used;
  }
  int64_t* dims = (int64_t*)(reply + used);
  size_t element_size = element_sizes[output->dtype & 0xff], size = element_size;
  for (int i = 0; i < output->rank; i++) size *= dims[i] = TFE_TensorHandleDim(handle, i, call->status);
  used += output->rank * sizeof(int64_t);
  if (!element_size || size >= call->copy_limit || used + size > call->reply_size) return used;

  TF_Tensor* tensor = TFE_TensorHandleResolve(handle, call->status);
  if (!tensor) return used;
  if (size) memcpy(reply + used, TF_TensorData(tensor), size);
  TF_DeleteTensor(tensor);
  TFE_DeleteTensorHandle(handle);
  output->handle = NULL;
  output->size = size;
  return used + (size + 7) / 8 * 8;
}

static void run(tfg_call* call, TFE_TensorHandle** handles) {
  const int unlimited = 1000000;  // TensorFlow's own default
  int limited = call->one_thread && tfg_limit_threads;
  if (limited) tfg_limit_threads(1);
  TFE_Execute(call->op, handles, &call->output_count, call->status);
  if (limited) tfg_limit_threads(unlimited);
}

// An op that has run keeps its attributes and, unless it was rewritten, drops its inputs.
static int is_prepared(tfg_call* call) {
  return call->repeat && call->op && TFE_OpGetFlatInputCount(call->op, call->status) == 0;
}

static void prepare(tfg_call* call, const char* request, const tfg_attr* attrs) {
  if (!call->op) call->op = TFE_NewOp(call->context, request, call->status);
  if (call->op) TFE_OpReset(call->op, request, request + call->device, call->status);
  // Attributes go first: of two values for one name, TensorFlow keeps the earlier.
  for (int i = 0; i < call->attr_count && !failed(call); i++) set_attr(call, request, &attrs[i]);
}

int tfg_execute(tfg_call* call, const char* request, const tfg_attr* attrs, const tfg_value* inputs,
                const uint8_t* element_sizes, TFE_TensorHandle** handles, tfg_value* outputs, char* reply) {
  if (failed(call)) TF_SetStatus(call->status, 0, "");  // Not every function clears it on success.
  if (!is_prepared(call)) prepare(call, request, attrs);
  for (int i = 0; i < call->input_count && !failed(call); i++) add_input(call, request, &inputs[i]);
  if (call->cancellable && !failed(call)) TFE_OpSetCancellationManager(call->op, call->cancellation, call->status);
  if (!failed(call)) run(call, handles);
  if (failed(call)) {
    // A failed op keeps its inputs alive.
    TFE_DeleteOp(call->op);
    call->op = NULL;
    return TF_GetCode(call->status);
  }
  for (int i = 0; i < call->dropped_outputs && call->output_count > 0; i++) {
    TFE_DeleteTensorHandle(handles[--call->output_count]);
  }
  size_t used = 0;
  for (int i = 0; i < call->output_count; i++) {
    outputs[i].handle = handles[i];
    used = describe(call, element_sizes, &outputs[i], reply, used);
  }
  return 0;
}
