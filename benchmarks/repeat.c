// Calls a compiled function in a loop, free of Python's overhead.

#include "croq/Runtime/CAPI.h"

CroqStatus repeat(CroqEntry entry, CroqContext *context, void **arguments,
                  int count) {
  for (int i = 0; i < count; ++i)
    if (entry(context, arguments) != CROQ_OK)
      return CROQ_ERROR;
  return CROQ_OK;
}

// DLPack's table of functions, for tensors on the host that pose as a GPU's.

typedef int (*Describe)(void *array, void *tensor);
static Describe describeOnHost;

static int describe(void *array, void *tensor) {
  enum { kCuda = 2 };
  struct {
    void *data;
    int32_t deviceType, deviceId;
  } *start = tensor;
  int status = describeOnHost(array, tensor);
  start->deviceType = kCuda;
  start->deviceId = 0;
  return status;
}

static int getStream(int32_t deviceType, int32_t deviceId, void **stream) {
  *stream = 0;
  return 0;
}

void **poseAsGpu(void **table) {
  enum { kDescribe = 5, kGetStream = 6 };
  static void *copy[kGetStream + 1];
  for (int i = 0; i < kDescribe; ++i)
    copy[i] = table[i];
  describeOnHost = (Describe)table[kDescribe];
  copy[kDescribe] = (void *)describe;
  copy[kGetStream] = (void *)getStream;
  return copy;
}
