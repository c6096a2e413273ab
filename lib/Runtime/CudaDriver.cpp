//===- CudaDriver.cpp - Loading the CUDA driver ---------------------------===//

#include "CudaDriver.h"

#include "Error.h"

#include <dlfcn.h>

namespace croq::runtime::cuda {

template <typename Function>
static void bind(void *library, const char *symbol, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, symbol));
  if (!function)
    fail("the CUDA driver lacks ", symbol, "; CUDA 12 or later is needed");
}

static void *openLibrary() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail("no GPU: cannot load the CUDA driver: ", dlerror());
  return library;
}

#define CROQ_BIND(name, suffix, ...) bind(library, #name #suffix, name);

Driver::Driver() {
  void *library = openLibrary();
  CROQ_CUDA_FUNCTIONS(CROQ_BIND)
  CROQ_BIND(cuEventElapsedTime, )
  check(cuInit(0), "start the CUDA driver");
}

ProgramDriver::ProgramDriver() {
  void *library = openLibrary();
  CROQ_CUDA_PROGRAM_FUNCTIONS(CROQ_BIND)
}

#undef CROQ_BIND

void Driver::raise(Result result, const char *action, const char *log) const {
  const char *name = nullptr, *text = nullptr;
  if (cuGetErrorName(result, &name) != 0 ||
      cuGetErrorString(result, &text) != 0)
    fail("cannot ", action, ": CUDA error ", result);
  fail("cannot ", action, ": ", text, " (", name, ")", *log ? "\n" : "", log);
}

} // namespace croq::runtime::cuda
