#include "saxpy.h"

#include <cstdio>

int main() {
  const float x[] = {1, 2, 3};
  float y[] = {10, 20, 30};
  croq::host::Context context;
  if (!context.isOpen() ||
      croq::kernels::saxpy(context, 2, {x, {3}}, {y, {3}}) != CROQ_OK) {
    std::fprintf(stderr, "%s\n", context.getError());
    return 1;
  }
  std::printf("%g %g %g\n", y[0], y[1], y[2]);
}
