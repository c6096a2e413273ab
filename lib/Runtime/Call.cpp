//===- Call.cpp - The memory of one call ----------------------------------===//

#include "Call.h"

#include "Error.h"

#include <cstdlib>
#include <utility>

namespace croq::runtime {
namespace {

/// A dense host buffer with the shape of a strided span.
struct DenseBuffer {
  explicit DenseBuffer(const CroqSpan &like)
      : span(like), bytes(setDenseStrides(span)) {
    span.data = bytes.data();
  }

  CroqSpan span;
  std::vector<char> bytes;
};

uint64_t getDenseBytes(CroqSpan span) { return setDenseStrides(span); }

void upload(const Queue &queue, void *device, const CroqSpan &host) {
  if (isDense(host)) {
    queue.copyToDevice(device, host.data, getDenseBytes(host));
    return;
  }
  DenseBuffer buffer(host);
  copyElements(buffer.span, host);
  upload(queue, device, buffer.span);
}

void download(const Queue &queue, const CroqSpan &host, const void *device) {
  if (isDense(host)) {
    queue.copyToHost(host.data, device, getDenseBytes(host));
    return;
  }
  DenseBuffer buffer(host);
  download(queue, buffer.span, device);
  copyElements(host, buffer.span);
}

} // namespace

CroqSpan Call::stage(const CroqSpan &host, bool copyBack) {
  CroqSpan device = host;
  // One view passed twice is one array on the device too.
  for (Mirror &mirror : mirrors) {
    if (areIdentical(mirror.host, host)) {
      mirror.copyBack |= copyBack;
      device.data = mirror.device;
      setDenseStrides(device);
      return device;
    }
  }
  allocateScratch(device);
  upload(queue, device.data, host);
  mirrors.push_back({host, device.data, copyBack});
  return device;
}

void Call::allocateScratch(CroqSpan &span) {
  span.data = queue.allocate(setDenseStrides(span));
  allocations.push_back(span.data);
}

CroqSpan Call::returnSpan(const CroqSpan &device, bool onHost) {
  if (!isDense(device) || std::find(allocations.begin(), allocations.end(),
                                    device.data) == allocations.end())
    fail("a result must be a whole buffer that the function allocated");
  CroqSpan result = device;
  if (!onHost) {
    deviceResult = device.data;
    return result;
  }
  uint64_t bytes = setDenseStrides(result);
  result.data = hostResult = std::malloc(std::max<uint64_t>(bytes, 1));
  if (!hostResult)
    fail("the host has no memory for a result of ", bytes, " bytes");
  mirrors.push_back({result, device.data, true});
  return result;
}

void Call::copyBack() const {
  for (const Mirror &mirror : mirrors)
    if (mirror.copyBack)
      download(queue, mirror.host, mirror.device);
}

void Call::release(bool keepResult) {
  if (!keepResult) {
    std::free(hostResult);
    deviceResult = nullptr;
  }
  for (void *allocation : allocations)
    if (allocation != deviceResult)
      queue.free(allocation);
  allocations.clear();
  mirrors.clear();
  deviceResult = hostResult = nullptr;
}

} // namespace croq::runtime
