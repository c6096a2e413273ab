//===- Error.h - Raising and wording errors ---------------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_ERROR_H
#define CROQ_LIB_RUNTIME_ERROR_H

#include "croq/Runtime/Device.h"

#include <span>
#include <sstream>
#include <string>
#include <string_view>

namespace croq::runtime {

/// A failed device check, whose message has its own location.
class DeviceFault : public DeviceError {
public:
  using DeviceError::DeviceError;
};

/// A refusal of what a function was called with.
class ArgumentError : public DeviceError {
public:
  using DeviceError::DeviceError;
};

/// Out of line and cold, so that checks on the launch path stay small.
template <typename Error = DeviceError, typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Parts... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

/// Replaces each `{N}` by `values[N]`, and `{{` by `{`.
std::string formatMessage(std::string_view format,
                          std::span<const int64_t> values);

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_ERROR_H
