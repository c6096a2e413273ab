//===- Arch.cpp - GPU architectures ---------------------------------------===//

#include "croq/Target/Arch.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace croq;

static constexpr int64_t kKiB = 1024;

// Name, version, PTX ISA, shared memory, fp8, TMA, wgmma.
static constexpr Arch kArchs[] = {
    {"sm_80", 80, 84, 163 * kKiB, false, false, false},
    {"sm_86", 86, 84, 99 * kKiB, false, false, false},
    {"sm_89", 89, 84, 99 * kKiB, true, false, false},
    {"sm_90a", 90, 84, 227 * kKiB, true, true, true},
};

llvm::ArrayRef<Arch> croq::getArchs() { return kArchs; }

const Arch *croq::lookupArch(llvm::StringRef name) {
  for (const Arch &arch : kArchs)
    if (arch.name == name)
      return &arch;
  return nullptr;
}

std::string croq::describeUnknownArch(llvm::StringRef name) {
  auto names =
      llvm::map_range(kArchs, [](const Arch &arch) { return arch.name; });
  return llvm::formatv("unknown architecture '{0}'; expected one of {1}", name,
                       names);
}
