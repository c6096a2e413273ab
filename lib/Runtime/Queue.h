//===- Queue.h - A device and a stream on it --------------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_QUEUE_H
#define CROQ_LIB_RUNTIME_QUEUE_H

#include "Span.h"
#include "croq/Runtime/Device.h"

#include <memory>

namespace croq::runtime {

/// Sends work to a device, which never sees a request for zero bytes.
struct Queue {
  std::unique_ptr<Device> device;
  Stream stream = nullptr;

  void *allocate(uint64_t bytes) const {
    return bytes ? getPointer(device->allocate(bytes, stream)) : nullptr;
  }
  void free(void *address) const noexcept {
    try {
      if (address)
        device->free(getAddress(address), stream);
    } catch (const DeviceError &) { // NOLINT(bugprone-empty-catch)
      // A crashed device cannot free, and its next use reports the crash.
    }
  }
  void copyToDevice(void *to, const void *from, uint64_t bytes) const {
    if (bytes)
      device->copyToDevice(getAddress(to), from, bytes, stream);
  }
  void copyToHost(void *to, const void *from, uint64_t bytes) const {
    if (bytes)
      device->copyToHost(to, getAddress(from), bytes, stream);
  }
};

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_QUEUE_H
