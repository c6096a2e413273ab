//===- Simulator.h - A device that executes PTX -----------------*- C++ -*-===//

#ifndef CROQ_SIMULATOR_SIMULATOR_H
#define CROQ_SIMULATOR_SIMULATOR_H

#include "croq/Runtime/Device.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace croq::sim {

enum class Sanitize : uint8_t {
  Off,
  On,
  /// Asks for no proxy fence after `cp.async`, as Triton emits none.
  Lenient
};

struct Options {
  /// Without a seed, asynchronous work takes effect as late as the ISA allows.
  /// With one, it completes and warps take turns in a random order.
  std::optional<uint64_t> seed;
  /// Reports races, missing proxy fences and reads of uninitialised memory.
  /// Blocks then run one by one, so that the reports are deterministic.
  Sanitize sanitize = Sanitize::On;
};

/// Every operation of the device is complete on return, and a kernel's error is
/// thrown by its launch.
std::unique_ptr<runtime::Device> createSimulator(const Options &options);

/// The bytes of each parameter of a kernel that a simulator has loaded.
std::vector<uint64_t> getParameterSizes(runtime::KernelHandle kernel);

/// How many blocks of this shape an H100 runs at once, if their registers fit.
uint64_t countResidentBlocks(const runtime::LaunchShape &shape);

} // namespace croq::sim

#endif // CROQ_SIMULATOR_SIMULATOR_H
