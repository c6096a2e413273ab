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

CroqStatus croq_entry_fits(CroqContext *context, void **arguments);

/// Prints whether a matrix of 8 columns suits the fast variant.
static void fits(CroqContext *context, void *data, int64_t rows,
                 int64_t pitch) {
  CroqSpan matrix = {data, CROQ_F32, 2, {rows, 8}, {pitch, 1}};
  char result;
  void *arguments[] = {&matrix, &result};
  if (croq_entry_fits(context, arguments) == CROQ_OK)
    putchar(result ? 'y' : 'n');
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
  const int64_t pitches[] = {8, 12, 10, 4, 0, -8, INT64_C(1) << 38};
  for (size_t i = 0; i < sizeof pitches / sizeof *pitches; ++i)
    fits(context, x, 2, pitches[i]);
  fits(context, x, 1, -3);
  fits(context, x, INT32_MAX - 512, 8);
  fits(context, x, INT32_MAX - 511, 8);
  croqDestroyContext(context);
  return 0;
}
