//===- ProgramSimulator.cpp - CUDA's runtime calls, on the simulator ------===//
//
// The simulator finishes each piece of work as it is given, which is one of the
// orders that streams and events allow.
//
//===----------------------------------------------------------------------===//

#include "ProgramDevice.h"
#include "Span.h"

#include <chrono>
#include <cstring>
#include <map>
#include <optional>
#include <unistd.h>
#include <vector>

namespace croq::runtime {
namespace {

using Clock = std::chrono::steady_clock;
using Recording = std::optional<Clock::time_point>;

/// Bounds the host memory that a fill or a copy within the device takes.
constexpr size_t pieceBytes = 1 << 20;

/// By `cudaDeviceAttr`: those of an H100 SXM.
const std::map<int, int> attributes = {
    {1, 1024},        // cudaDevAttrMaxThreadsPerBlock
    {8, 48 * 1024},   // cudaDevAttrMaxSharedMemoryPerBlock
    {10, 32},         // cudaDevAttrWarpSize
    {12, 64 * 1024},  // cudaDevAttrMaxRegistersPerBlock
    {16, 132},        // cudaDevAttrMultiProcessorCount
    {38, 50 << 20},   // cudaDevAttrL2CacheSize
    {39, 2048},       // cudaDevAttrMaxThreadsPerMultiProcessor
    {75, 9},          // cudaDevAttrComputeCapabilityMajor
    {76, 0},          // cudaDevAttrComputeCapabilityMinor
    {81, 228 * 1024}, // cudaDevAttrMaxSharedMemoryPerMultiprocessor
    {95, 1},          // cudaDevAttrCooperativeLaunch
    {97, 227 * 1024}, // cudaDevAttrMaxSharedMemoryPerBlockOptin
};

template <typename Body>
int attempt(CroqCudaError error, Body body) {
  try {
    body();
    return CROQ_CUDA_SUCCESS;
  } catch (const DeviceError &) {
    return error;
  }
}

template <typename Move>
void inPieces(size_t bytes, uint8_t byte, Move move) {
  std::vector<uint8_t> piece(std::min(bytes, pieceBytes), byte);
  for (size_t done = 0; done < bytes; done += pieceBytes)
    move(done, piece.data(), std::min(bytes - done, pieceBytes));
}

class ProgramSimulator final : public ProgramDevice {
public:
  explicit ProgramSimulator(Device &device) : device(device) {}

  int getAttribute(int *value, int attribute) override {
    auto found = attributes.find(attribute);
    if (found == attributes.end())
      return CROQ_CUDA_INVALID_VALUE;
    *value = found->second;
    return CROQ_CUDA_SUCCESS;
  }
  /// The simulator's memory is the host's.
  int getMemory(size_t *freeBytes, size_t *totalBytes) override {
    *freeBytes = sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
    *totalBytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return CROQ_CUDA_SUCCESS;
  }
  int synchronize() override { return CROQ_CUDA_SUCCESS; }

  int allocate(void **address, size_t bytes, CroqMemoryKind kind) override {
    return attempt(CROQ_CUDA_OUT_OF_MEMORY, [&] {
      *address = kind == CROQ_MEMORY_DEVICE
                     ? getPointer(device.allocate(bytes, nullptr))
                     : device.allocateMapped(bytes);
    });
  }
  int free(void *address, CroqMemoryKind) override {
    device.free(getAddress(address), nullptr);
    return CROQ_CUDA_SUCCESS;
  }
  int copy(void *to, const void *from, size_t bytes, CroqCopyKind kind,
           Stream) override {
    return attempt(CROQ_CUDA_INVALID_VALUE, [&] {
      if (kind == CROQ_COPY_HOST_TO_HOST)
        std::memmove(to, from, bytes);
      else if (kind == CROQ_COPY_HOST_TO_DEVICE)
        device.copyToDevice(getAddress(to), from, bytes, nullptr);
      else if (kind == CROQ_COPY_DEVICE_TO_HOST)
        device.copyToHost(to, getAddress(from), bytes, nullptr);
      else
        inPieces(bytes, 0, [&](size_t offset, void *piece, size_t size) {
          device.copyToHost(piece, getAddress(from) + offset, size, nullptr);
          device.copyToDevice(getAddress(to) + offset, piece, size, nullptr);
        });
    });
  }
  int fill(void *to, uint8_t byte, size_t bytes, Stream) override {
    return attempt(CROQ_CUDA_INVALID_VALUE, [&] {
      inPieces(bytes, byte, [&](size_t offset, void *piece, size_t size) {
        device.copyToDevice(getAddress(to) + offset, piece, size, nullptr);
      });
    });
  }

  int createStream(Stream *stream, unsigned) override {
    *stream = new char;
    return CROQ_CUDA_SUCCESS;
  }
  int destroyStream(Stream stream) override {
    delete static_cast<char *>(stream);
    return CROQ_CUDA_SUCCESS;
  }
  int finishStream(Stream, bool) override { return CROQ_CUDA_SUCCESS; }
  int orderAfterEvent(Stream, Event) override { return CROQ_CUDA_SUCCESS; }

  int createEvent(Event *event, unsigned) override {
    *event = new Recording;
    return CROQ_CUDA_SUCCESS;
  }
  int destroyEvent(Event event) override {
    delete static_cast<Recording *>(event);
    return CROQ_CUDA_SUCCESS;
  }
  int recordEvent(Event event, Stream) override {
    *static_cast<Recording *>(event) = Clock::now();
    return CROQ_CUDA_SUCCESS;
  }
  int finishEvent(Event, bool) override { return CROQ_CUDA_SUCCESS; }
  int getElapsedTime(float *milliseconds, Event start, Event end) override {
    Recording first = *static_cast<Recording *>(start);
    Recording last = *static_cast<Recording *>(end);
    if (!first || !last)
      return CROQ_CUDA_INVALID_HANDLE;
    *milliseconds =
        std::chrono::duration<float, std::milli>(*last - *first).count();
    return CROQ_CUDA_SUCCESS;
  }

private:
  Device &device;
};

} // namespace

std::unique_ptr<ProgramDevice> openProgramSimulator(Device &simulator) {
  return std::make_unique<ProgramSimulator>(simulator);
}

} // namespace croq::runtime
