// cuDNN's older interface: pooling, batch normalization and recurrent networks.
#include "standin.h"

#include <cudnn.h>

typedef cudnnTensorDescriptor_t shape;
typedef cudnnRNNDataDescriptor_t sequences;

// TensorFlow takes an empty workspace for a failed allocation.
enum { workspace_bytes = 256 };

size_t cudnnGetVersion(void) { return 91002; }
cudnnStatus_t cudnnGetProperty(libraryPropertyType part, int* value) { return ANSWER(value, ((int[]){9, 10, 2})[part]); }
const char* cudnnGetErrorString(cudnnStatus_t status) { return status == CUDNN_STATUS_BAD_PARAM ? "CUDNN_STATUS_BAD_PARAM" : "STAND_IN_ERROR"; }
void cudnnGetLastErrorString(char* text, size_t size) { *text = 0; }
cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) { return ANSWER(stream, NULL); }

#define STATELESS(kind) \
  cudnnStatus_t cudnnCreate##kind(cudnn##kind##_t* descriptor) { return ANSWER(descriptor, new_handle()); }
STATELESS(ActivationDescriptor)
STATELESS(ConvolutionDescriptor)
STATELESS(DropoutDescriptor)
STATELESS(FilterDescriptor)
STATELESS(PoolingDescriptor)
STATELESS(RNNDataDescriptor)
STATELESS(TensorDescriptor)
cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return ANSWER(handle, new_handle()); }

cudnnStatus_t cudnnSetTensorNdDescriptor(shape tensor, cudnnDataType_t type, int rank, const int sizes[], const int strides[]) {
  for (int i = 0; i < rank; i++) {
    if (sizes[i] < 1) return CUDNN_STATUS_BAD_PARAM;
  }
  return 0;
}

// TensorFlow asks this only of the parts of recurrent weights, for ops that convert those.
cudnnStatus_t cudnnGetTensorNdDescriptor(shape tensor, int room, cudnnDataType_t* type, int* rank, int sizes[], int strides[]) {
  for (int i = 0; i < room; i++) sizes[i] = strides[i] = 1;
  *type = CUDNN_DATA_FLOAT;
  return ANSWER(rank, room);
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling, const void* alpha, shape x_shape, const void* x,
                                  const void* beta, shape y_shape, void* y) {
  return LAUNCH(x, y);
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pooling, const void* alpha, shape y_shape, const void* y,
                                   shape dy_shape, const void* dy, shape x_shape, const void* x, const void* beta, shape dx_shape, void* dx) {
  return LAUNCH(y, dy, x, dx);
}

#define NORMALIZATION cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops

cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(NORMALIZATION, shape x, shape z, shape y, shape scale,
                                                                       cudnnActivationDescriptor_t activation, size_t* size) {
  return ANSWER(size, workspace_bytes);
}

cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(NORMALIZATION, shape x, shape y, shape dy, shape dz, shape dx, shape scale,
                                                                cudnnActivationDescriptor_t activation, size_t* size) {
  return ANSWER(size, workspace_bytes);
}

cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(NORMALIZATION, cudnnActivationDescriptor_t activation, shape x,
                                                                   size_t* size) {
  return ANSWER(size, workspace_bytes);
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
                                                      shape x_shape, const void* x, shape y_shape, void* y, shape scale_shape,
                                                      const void* scale, const void* offset, const void* mean, const void* variance,
                                                      double epsilon) {
  return LAUNCH(x, y, scale, offset, mean, variance);
}

cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(NORMALIZATION, const void* alpha, const void* beta, shape x_shape, const void* x,
                                                       shape z_shape, const void* z, shape y_shape, void* y, shape scale_shape,
                                                       const void* scale, const void* offset, double momentum, void* mean, void* variance,
                                                       double epsilon, void* saved_mean, void* saved_variance,
                                                       cudnnActivationDescriptor_t activation, void* workspace, size_t workspace_size,
                                                       void* reserve, size_t reserve_size) {
  return LAUNCH(x, z, y, scale, offset, mean, variance, saved_mean, saved_variance, workspace, reserve);
}

cudnnStatus_t cudnnBatchNormalizationBackwardEx(NORMALIZATION, const void* alpha, const void* beta, const void* scale_alpha,
                                                const void* scale_beta, shape x_shape, const void* x, shape y_shape, const void* y,
                                                shape dy_shape, const void* dy, shape dz_shape, void* dz, shape dx_shape, void* dx,
                                                shape scale_shape, const void* scale, const void* offset, void* dscale, void* doffset,
                                                double epsilon, const void* saved_mean, const void* saved_variance,
                                                cudnnActivationDescriptor_t activation, void* workspace, size_t workspace_size,
                                                void* reserve, size_t reserve_size) {
  return LAUNCH(x, y, dy, dz, dx, scale, offset, dscale, doffset, saved_mean, saved_variance, workspace, reserve);
}

struct cudnnRNNStruct {
  size_t weight_bytes;  // which TensorFlow compares with the weights that it is given
  int32_t units;
};

cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t* network) { return ANSWER(network, calloc(1, sizeof **network)); }
cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t network) { return free(network), 0; }

cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t network, cudnnRNNAlgo_t algorithm, cudnnRNNMode_t cell, cudnnRNNBiasMode_t bias,
                                       cudnnDirectionMode_t direction, cudnnRNNInputMode_t input_mode, cudnnDataType_t type,
                                       cudnnDataType_t precision, cudnnMathType_t math, int32_t inputs, int32_t units, int32_t projection,
                                       int32_t layers, cudnnDropoutDescriptor_t dropout, uint32_t flags) {
  if (layers != 1 || direction != CUDNN_UNIDIRECTIONAL) fault("only recurrent networks of one layer and one direction are known");
  size_t gates = cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1, biases = 2;
  size_t width = type == CUDNN_DATA_DOUBLE ? 8 : type == CUDNN_DATA_FLOAT ? 4 : 2;
  network->units = units;
  return ANSWER(&network->weight_bytes, gates * units * (inputs + units + biases) * width);
}

// TensorFlow wants to know only whether there is a projection.
cudnnStatus_t cudnnGetRNNDescriptor_v8(cudnnRNNDescriptor_t network, cudnnRNNAlgo_t* algorithm, cudnnRNNMode_t* cell, cudnnRNNBiasMode_t* bias,
                                       cudnnDirectionMode_t* direction, cudnnRNNInputMode_t* input_mode, cudnnDataType_t* type,
                                       cudnnDataType_t* precision, cudnnMathType_t* math, int32_t* inputs, int32_t* units,
                                       int32_t* projection, int32_t* layers, cudnnDropoutDescriptor_t* dropout, uint32_t* flags) {
  return ANSWER(projection, *units = network->units);
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t network, int32_t layer, size_t weight_bytes,
                                      const void* weights, int32_t part, shape matrix_shape, void** matrix, shape bias_shape, void** bias) {
  if (matrix) *matrix = (void*)weights;
  if (bias) *bias = (void*)weights;
  return 0;
}

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t network, size_t* size) {
  return ANSWER(size, network->weight_bytes);
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t network, cudnnForwardMode_t mode, sequences x,
                                        size_t* workspace, size_t* reserve) {
  if (workspace) *workspace = workspace_bytes;
  if (reserve) *reserve = mode == CUDNN_FWD_MODE_TRAINING ? workspace_bytes : 0;
  return 0;
}

cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t handle, size_t* size) { return ANSWER(size, workspace_bytes); }

// A mask reaches cuDNN as the length of each sequence, both here on the host and below on the GPU.
cudnnStatus_t cudnnSetRNNDataDescriptor(sequences data, cudnnDataType_t type, cudnnRNNDataLayout_t layout, int steps, int batch, int width,
                                        const int lengths[], void* padding) {
  if (steps < 1 || batch < 1) return CUDNN_STATUS_BAD_PARAM;
  for (int i = 0; i < batch; i++) {
    if (lengths[i] < 0 || lengths[i] > steps) return CUDNN_STATUS_BAD_PARAM;
  }
  return 0;
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t network, cudnnForwardMode_t mode, const int32_t lengths[],
                              sequences x_shape, const void* x, sequences y_shape, void* y, shape h_shape, const void* h, void* last_h,
                              shape c_shape, const void* c, void* last_c, size_t weight_bytes, const void* weights, size_t workspace_size,
                              void* workspace, size_t reserve_size, void* reserve) {
  board->recurrent_calls++;
  return LAUNCH(lengths, x, y, h, last_h, c, last_c, weights, workspace, reserve);
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t network, const int32_t lengths[], sequences y_shape,
                                      const void* y, const void* dy, sequences x_shape, void* dx, shape h_shape, const void* h,
                                      const void* dlast_h, void* dh, shape c_shape, const void* c, const void* dlast_c, void* dc,
                                      size_t weight_bytes, const void* weights, size_t workspace_size, void* workspace,
                                      size_t reserve_size, void* reserve) {
  if (!reserve) fault("cudnnRNNBackwardData_v8 follows a forward pass that was not for training");
  board->recurrent_calls++;
  return LAUNCH(lengths, y, dy, dx, h, dlast_h, dh, c, dlast_c, dc, weights, workspace, reserve);
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t network, cudnnWgradMode_t mode, const int32_t lengths[],
                                         sequences x_shape, const void* x, shape h_shape, const void* h, sequences y_shape, const void* y,
                                         size_t weight_bytes, void* dweights, size_t workspace_size, void* workspace, size_t reserve_size,
                                         void* reserve) {
  return LAUNCH(lengths, x, h, y, dweights, workspace, reserve);
}
