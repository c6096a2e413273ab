//===- FuzzPtx.cpp - Fuzz the simulator's PTX parser and decoder ----------===//

#include "GlobalMemory.h"
#include "Kernel.h"

using namespace croq;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) try {
  sim::GlobalMemory memory;
  sim::Module module(std::string(data, data + size), memory);
  for (const auto &[name, function] : module.syntax.functions)
    if (function.isKernel)
      sim::buildKernel(module, name);
  return 0;
} catch (const runtime::DeviceError &) {
  return 0;
}
