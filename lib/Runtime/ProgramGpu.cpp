//===- ProgramGpu.cpp - CUDA's runtime calls, through the driver ----------===//

#include "CudaDriver.h"
#include "ProgramDevice.h"
#include "Span.h"

namespace croq::runtime {
namespace {

class ProgramGpu final : public ProgramDevice {
public:
  explicit ProgramGpu(int ordinal) : ordinal(ordinal) {
    driver.check(driver.cuDevicePrimaryCtxRetain(&context, ordinal),
                 "open the GPU");
  }
  ProgramGpu(const ProgramGpu &) = delete;
  ~ProgramGpu() override { driver.cuDevicePrimaryCtxRelease(ordinal); }

  void enter() override { driver.cuCtxSetCurrent(context); }

  int getAttribute(int *value, int attribute) override {
    return driver.cuDeviceGetAttribute(value, attribute, ordinal);
  }
  int getMemory(size_t *freeBytes, size_t *totalBytes) override {
    return driver.cuMemGetInfo(freeBytes, totalBytes);
  }
  int synchronize() override { return driver.cuCtxSynchronize(); }

  int allocate(void **address, size_t bytes, CroqMemoryKind kind) override {
    if (kind == CROQ_MEMORY_PINNED)
      return driver.cuMemHostAlloc(address, bytes, cuda::hostAllocDeviceMap);
    cuda::Address result = 0;
    int error =
        kind == CROQ_MEMORY_DEVICE
            ? driver.cuMemAlloc(&result, bytes)
            : driver.cuMemAllocManaged(&result, bytes, cuda::memAttachGlobal);
    *address = getPointer(result);
    return error;
  }
  int free(void *address, CroqMemoryKind kind) override {
    return kind == CROQ_MEMORY_PINNED ? driver.cuMemFreeHost(address)
                                      : driver.cuMemFree(getAddress(address));
  }
  /// With unified addressing, the addresses give the direction.
  int copy(void *to, const void *from, size_t bytes, CroqCopyKind,
           Stream stream) override {
    return driver.cuMemcpyAsync(getAddress(to), getAddress(from), bytes,
                                stream);
  }
  int fill(void *to, uint8_t byte, size_t bytes, Stream stream) override {
    return driver.cuMemsetD8Async(getAddress(to), byte, bytes, stream);
  }

  int createStream(Stream *stream, unsigned flags) override {
    return driver.cuStreamCreate(stream, flags);
  }
  int destroyStream(Stream stream) override {
    return driver.cuStreamDestroy(stream);
  }
  int finishStream(Stream stream, bool waits) override {
    return waits ? driver.cuStreamSynchronize(stream)
                 : driver.cuStreamQuery(stream);
  }
  int orderAfterEvent(Stream stream, Event event) override {
    return driver.cuStreamWaitEvent(stream, event, 0);
  }

  int createEvent(Event *event, unsigned flags) override {
    return driver.cuEventCreate(event, flags);
  }
  int destroyEvent(Event event) override {
    return driver.cuEventDestroy(event);
  }
  int recordEvent(Event event, Stream stream) override {
    return driver.cuEventRecord(event, stream);
  }
  int finishEvent(Event event, bool waits) override {
    return waits ? driver.cuEventSynchronize(event)
                 : driver.cuEventQuery(event);
  }
  int getElapsedTime(float *milliseconds, Event start, Event end) override {
    return driver.cuEventElapsedTime(milliseconds, start, end);
  }

private:
  cuda::ProgramDriver driver;
  int ordinal;
  cuda::Handle context = nullptr;
};

} // namespace

std::unique_ptr<ProgramDevice> openProgramGpu(int ordinal) {
  return std::make_unique<ProgramGpu>(ordinal);
}

} // namespace croq::runtime
