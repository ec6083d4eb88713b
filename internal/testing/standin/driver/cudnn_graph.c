// cuDNN's graph interface, which runs convolutions. A descriptor keeps the attributes that
// it is given. Every graph has one engine, which has no knobs and needs no workspace.
#include "standin.h"

#include <cudnn.h>

typedef struct attribute {
  struct attribute* next;
  cudnnBackendAttributeName_t name;
  int64_t count;
  char values[];
} attribute_t;

typedef struct {
  attribute_t* attributes;
} descriptor_t;

static size_t width_of(cudnnBackendAttributeType_t type) {
  switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR: return 1;
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_FRACTION:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR: return 8;
    default: return 4;
  }
}

static attribute_t* find(const descriptor_t* descriptor, cudnnBackendAttributeName_t name) {
  attribute_t* attribute = descriptor->attributes;
  while (attribute && attribute->name != name) attribute = attribute->next;
  return attribute;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t* descriptor) {
  return ANSWER(descriptor, calloc(1, sizeof(descriptor_t)));
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t handle) {
  descriptor_t* descriptor = handle;
  for (attribute_t *attribute = descriptor ? descriptor->attributes : NULL, *next; attribute; attribute = next) {
    next = attribute->next;
    free(attribute);
  }
  free(descriptor);
  return 0;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t handle, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void* values) {
  for (int64_t i = 0; name == CUDNN_ATTR_TENSOR_DIMENSIONS && i < count; i++) {
    if (((int64_t*)values)[i] < 1) return CUDNN_STATUS_BAD_PARAM;
  }
  descriptor_t* descriptor = handle;
  attribute_t* attribute = malloc(sizeof *attribute + count * width_of(type));
  *attribute = (attribute_t){descriptor->attributes, name, count};
  memcpy(attribute->values, values, count * width_of(type));
  return ANSWER(&descriptor->attributes, attribute);
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t room, int64_t* count, void* values) {
  static const int64_t zero = 0, one = 1;
  static const char plan[] = "{\"engine\": {\"engineId\": 0, \"knobChoices\": {}}}";
  const void* source = NULL;
  int64_t available = 0;
  switch (name) {
    case CUDNN_ATTR_ENGINEHEUR_RESULTS:
    case CUDNN_ATTR_ENGINECFG_ENGINE:
    case CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG: available = 1; break;  // The caller brings the descriptor.
    case CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT: available = 1, source = &one; break;
    case CUDNN_ATTR_ENGINE_GLOBAL_INDEX:
    case CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE: available = 1, source = &zero; break;
    case CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION: available = sizeof plan, source = plan; break;
    default: {
      const attribute_t* attribute = find(descriptor, name);
      if (attribute && type != CUDNN_TYPE_BACKEND_DESCRIPTOR) available = attribute->count, source = attribute->values;
    }
  }
  if (source && values) memcpy(values, source, (room < available ? room : available) * width_of(type));
  if (count) *count = available;
  return 0;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t operands) {
  const attribute_t* data = find(operands, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  return launch_on(__func__, (const void**)data->values, data->count);
}
