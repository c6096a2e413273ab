//===- Context.h - The state behind a CroqContext ---------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_CONTEXT_H
#define CROQ_LIB_RUNTIME_CONTEXT_H

#include "Call.h"
#include "Launcher.h"
#include "TensorMaps.h"

#include <optional>
#include <string_view>

namespace croq::runtime {

/// `name` is as for croqCreateContext.
std::unique_ptr<Device> openDevice(std::string_view name);
std::unique_ptr<Device> openSimulator(std::optional<uint64_t> seed);

/// An open device, and all that the runtime keeps for it.
struct Connection {
  explicit Connection(std::unique_ptr<Device> device)
      : queue{std::move(device)} {}

  Queue queue;
  std::string arch = queue.device->getArch();
  Call call{queue};
  Launcher launcher{queue};
  TensorMapEncoder tensorMaps{queue};
};

} // namespace croq::runtime

struct CroqContext {
  /// Empty if the device could not be opened.
  std::optional<croq::runtime::Connection> connection;
  std::string error;
  bool isArgumentError = false;
  std::string profile;
};

#endif // CROQ_LIB_RUNTIME_CONTEXT_H
