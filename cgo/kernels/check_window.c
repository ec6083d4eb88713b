// _TfgopherCheckWindow passes on images, and fails if they are empty or a window does not fit.
// It stands for Reshape(images, Maximum(Shape(images), least)), but keeps the shape known to
// the graph optimizer, and says what is wrong.
#include <stdio.h>

#include "api.h"

enum { MAX_RANK = 5, MESSAGE_SIZE = 320 };

// The least size of an axis is scale * filter_shape[filter_axis] + offset.
typedef struct {
  int64_t filter_axis[MAX_RANK], scale[MAX_RANK], offset[MAX_RANK];
} bounds;

static void* create(TF_OpKernelConstruction* construction) {
  bounds* b = calloc(1, sizeof(bounds));
  if (!b) abort();
  TF_Status* status = tfk.NewStatus();
  const char* names[] = {"filter_axis", "scale", "offset"};
  int64_t* lists[] = {b->filter_axis, b->scale, b->offset};
  for (int i = 0; i < 3 && !tfk.GetCode(status); i++) {
    tfk.OpKernelConstruction_GetAttrInt64List(construction, names[i], lists[i], MAX_RANK, status);
  }
  if (tfk.GetCode(status)) tfk.OpKernelConstruction_Failure(construction, status);
  tfk.DeleteStatus(status);
  return b;
}

static int64_t least_size(const bounds* b, int axis, const TF_Tensor* filter_shape) {
  int64_t least = b->offset[axis], at = b->filter_axis[axis];
  if (filter_shape && at >= 0 && at < tfk.TensorElementCount(filter_shape)) {
    least += b->scale[axis] * ((const int32_t*)tfk.TensorData(filter_shape))[at];
  }
  return least > 1 ? least : 1;
}

static void refuse(const TF_Tensor* images, int rank, int axis, int64_t least, TF_Status* status) {
  char message[MESSAGE_SIZE];
  int used = sprintf(message, "the input is too small: a convolution or pooling gets a tensor of shape [");
  for (int i = 0; i < rank; i++) used += sprintf(message + used, i ? ", %lld" : "%lld", (long long)tfk.Dim(images, i));
  sprintf(message + used, "], and needs a size of at least %lld on axis %d", (long long)least, axis);
  tfk.SetStatus(status, TFK_INVALID_ARGUMENT, message);
}

static void compute(void* kernel, TF_OpKernelContext* context) {
  TF_Status* status = tfk.NewStatus();
  TF_Tensor *images = NULL, *filter_shape = NULL;
  tfk.GetInput(context, 0, &images, status);
  if (!tfk.GetCode(status) && tfk.NumInputs(context) > 1) tfk.GetInput(context, 1, &filter_shape, status);
  int rank = tfk.GetCode(status) ? 0 : tfk.NumDims(images);
  // The op that follows refuses any higher rank.
  for (int axis = 0; rank <= MAX_RANK && axis < rank && !tfk.GetCode(status); axis++) {
    int64_t least = least_size(kernel, axis, filter_shape);
    if (tfk.Dim(images, axis) < least) refuse(images, rank, axis, least, status);
  }
  if (!tfk.GetCode(status)) tfk.SetOutput(context, 0, images, status);
  if (tfk.GetCode(status)) tfk.OpKernelContext_Failure(context, status);
  if (images) tfk.DeleteTensor(images);
  if (filter_shape) tfk.DeleteTensor(filter_shape);
  tfk.DeleteStatus(status);
}

static void infer_shape(TF_ShapeInferenceContext* context, TF_Status* status) {
  TF_ShapeHandle* shape = tfk.NewShapeHandle();
  tfk.ShapeInferenceContextGetInput(context, 0, shape, status);
  if (!tfk.GetCode(status)) tfk.ShapeInferenceContextSetOutput(context, 0, shape, status);
  tfk.DeleteShapeHandle(shape);
}

void tfk_register_check_window(TF_Status* status) {
  const char* name = "_TfgopherCheckWindow";
  TF_OpDefinitionBuilder* op = tfk.NewOpDefinitionBuilder(name);
  tfk.OpDefinitionBuilderAddInput(op, "images: T");
  tfk.OpDefinitionBuilderAddInput(op, "filter_shape: N * int32");
  tfk.OpDefinitionBuilderAddOutput(op, "output: T");
  tfk.OpDefinitionBuilderAddAttr(op, "T: type");
  tfk.OpDefinitionBuilderAddAttr(op, "N: int >= 0");
  tfk.OpDefinitionBuilderAddAttr(op, "filter_axis: list(int)");
  tfk.OpDefinitionBuilderAddAttr(op, "scale: list(int)");
  tfk.OpDefinitionBuilderAddAttr(op, "offset: list(int)");
  tfk.OpDefinitionBuilderSetShapeInferenceFunction(op, infer_shape);
  tfk.RegisterOpDefinition(op, status);
  if (!tfk.GetCode(status)) tfk.RegisterKernelBuilder(name, tfk.NewKernelBuilder(name, "CPU", create, compute, free), status);
}
