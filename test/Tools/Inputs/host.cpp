// Calls the functions of scale.mlir through their header.

#include "scale.h"

#include <cstdio>

using namespace croq;

int main() {
  host::Context context("sim");
  int32_t matrix[] = {1, 2, 3, 4, 5, 6}, old = 0;
  host::HostSpan<float, 1> numbers;
  if (kernels::double_(context, {matrix, {2, 3}}, 4, old) != CROQ_OK ||
      kernels::iota(context, 3, numbers) != CROQ_OK)
    return 1;
  std::printf("%d %d, %d %g\n", old, matrix[4], int(numbers.extent(0)),
              numbers.data()[2]);
  croqFreeHostResult(numbers.data());

  void *memory;
  float values[] = {1, 2, 3};
  croqAllocate(context, sizeof values, &memory);
  croqCopyToDevice(context, memory, values, sizeof values);
  host::DeviceSpan<float, 1> x(static_cast<float *>(memory), {3});
  if (kernels::scale(context, x, x, 3) != CROQ_OK)
    return 1;
  croqCopyToHost(context, values, memory, sizeof values);
  std::printf("%g %g %g\n", values[0], values[1], values[2]);
  if (kernels::double_(context, {matrix, {3, 2}}, 0, old) != CROQ_OK)
    std::puts(context.getError());

#ifdef MISUSE
  (void)kernels::scale(context, x, numbers, 3);
  (void)kernels::scale(context, x, host::DeviceSpan<const float, 1>(x), 3);
  (void)kernels::scale(context, x, host::DeviceSpan<double, 1>(), 3);
  (void)kernels::scale(context, x, host::DeviceSpan<float, 2>(), 3);
#endif
}
