// Calls `scale` as a host program would: forwards, backwards, and wrongly.

#include "croq/Runtime/CAPI.h"

#include <stdio.h>

CroqStatus croq_entry_scale(CroqContext *context, void **arguments);

static void scale(CroqContext *context, CroqSpan x, CroqSpan y) {
  float factor = 2, result[4];
  void *arguments[] = {&x, &y, &factor};
  if (croq_entry_scale(context, arguments) != CROQ_OK ||
      croqCopyToHost(context, result, y.data, sizeof result) != CROQ_OK)
    puts(croqGetError(context));
  else
    printf("%g %g %g %g\n", result[0], result[1], result[2], result[3]);
}

static CroqSpan vector(float *data, int64_t stride) {
  return (CroqSpan){data, CROQ_F32, 1, {4}, {stride}};
}

int main(void) {
  const float values[] = {1, 2, 3, 4};
  CroqContext *context;
  void *memory;
  if (croqCreateContext("sim", &context) != CROQ_OK ||
      croqAllocate(context, 2 * sizeof values, &memory) != CROQ_OK ||
      croqCopyToDevice(context, memory, values, sizeof values) != CROQ_OK)
    return 1;
  float *x = memory, *y = x + 4;
  scale(context, vector(x, 1), vector(y, 1));
  scale(context, vector(x + 3, -1), vector(y, 1));
  scale(context, vector(x + 1, 0), vector(y, 1));
  scale(context, vector(x, 1), vector(x, 1));
  scale(context, vector(x, 1), vector(x + 1, 1));
  scale(context, vector(x, 1), vector(y, 0));
  croqDestroyContext(context);
  return 0;
}
