//===- ProgramDevice.h - CUDA's runtime calls, on either device -*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_PROGRAMDEVICE_H
#define CROQ_LIB_RUNTIME_PROGRAMDEVICE_H

#include "croq/Runtime/Device.h"
#include "croq/Runtime/Program.h"

#include <memory>

namespace croq::runtime {

/// The functions of Program.h. Each returns a `cudaError_t`, whose values are
/// also the driver's. Addresses to free and all handles are known to be live.
class ProgramDevice {
public:
  using Event = void *;

  virtual ~ProgramDevice() = default;

  /// Comes before the other calls of a thread.
  virtual void enter() {}

  virtual int getAttribute(int *value, int attribute) = 0;
  virtual int getMemory(size_t *freeBytes, size_t *totalBytes) = 0;
  virtual int synchronize() = 0;

  virtual int allocate(void **address, size_t bytes, CroqMemoryKind kind) = 0;
  virtual int free(void *address, CroqMemoryKind kind) = 0;
  /// The simulator needs a `kind` other than the default.
  virtual int copy(void *to, const void *from, size_t bytes, CroqCopyKind kind,
                   Stream stream) = 0;
  virtual int fill(void *to, uint8_t byte, size_t bytes, Stream stream) = 0;

  virtual int createStream(Stream *stream, unsigned flags) = 0;
  virtual int destroyStream(Stream stream) = 0;
  virtual int finishStream(Stream stream, bool waits) = 0;
  virtual int orderAfterEvent(Stream stream, Event event) = 0;

  virtual int createEvent(Event *event, unsigned flags) = 0;
  virtual int destroyEvent(Event event) = 0;
  virtual int recordEvent(Event event, Stream stream) = 0;
  virtual int finishEvent(Event event, bool waits) = 0;
  virtual int getElapsedTime(float *milliseconds, Event start, Event end) = 0;
};

std::unique_ptr<ProgramDevice> openProgramGpu(int ordinal);
/// `simulator` must outlive the result.
std::unique_ptr<ProgramDevice> openProgramSimulator(Device &simulator);

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_PROGRAMDEVICE_H
