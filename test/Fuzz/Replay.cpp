//===- Replay.cpp - Run a fuzz target on files, without libFuzzer ---------===//

#include "llvm/FuzzMutate/FuzzerCLI.h"

#include <cstdint>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv) {
  return llvm::runFuzzerOnInputs(argc, argv, LLVMFuzzerTestOneInput);
}
