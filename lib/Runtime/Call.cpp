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

/// The addresses that a span covers.
struct Bounds {
  explicit Bounds(const CroqSpan &span)
      : start(getAddress(span.data)), end(start + getElementBytes(span)) {
    for (int dim = 0; dim < span.rank; ++dim)
      (span.strides[dim] < 0 ? start : end) +=
          (span.shape[dim] - 1) * span.strides[dim] * getElementBytes(span);
  }

  uint64_t start, end;
};

/// Only the elements, since what lies between them may belong to others.
void downloadStrided(const Queue &queue, const CroqSpan &host,
                     const char *device) {
  if (isDense(host))
    return download(queue, host, device);
  Bounds bounds(host);
  uint64_t before = getAddress(host.data) - bounds.start;
  std::vector<char> bytes(bounds.end - bounds.start);
  queue.copyToHost(bytes.data(), device - before, bytes.size());
  CroqSpan copy = host;
  copy.data = bytes.data() + before;
  copyElements(host, copy);
}

/// Kernels count on the layout of the runtime's copies.
void checkAdopted(const char *name, const CroqSpan &span) {
  constexpr uint64_t alignment = 16;
  if (!isEmpty(span) &&
      (!isDense(span) || getAddress(span.data) % alignment != 0))
    fail<ArgumentError>(
        "parameter '", name,
        "' takes a device array only if that is dense, row-major "
        "and aligned to ",
        alignment, " bytes; declare it 'global' to take any other");
}

} // namespace

/// `requests` are in order of address, and all end by `end`.
void Call::mirrorTogether(std::span<const CroqMirrorRequest> requests,
                          uint64_t end) {
  constexpr uint64_t alignment = 256;
  uint64_t start = Bounds(*requests.front().span).start;
  uint64_t padding = start % alignment;
  CroqSpan bytes = {nullptr, CROQ_U8, 1, {int64_t(padding + end - start)}, {}};
  allocateScratch(bytes);
  char *copy = static_cast<char *>(bytes.data) + padding;
  queue.copyToDevice(copy, getPointer(start), end - start);
  for (auto [span, copyBack] : requests) {
    char *device = copy + (getAddress(span->data) - start);
    if (copyBack)
      writtenMirrors.push_back({*span, device});
    span->data = device;
  }
}

void Call::mirror(std::span<const CroqMirrorRequest> requests) {
  isMirrored = true;
  std::vector<CroqMirrorRequest> sorted;
  for (const CroqMirrorRequest &request : requests)
    if (!isEmpty(*request.span))
      sorted.push_back(request);
  std::ranges::sort(sorted, {}, [](const CroqMirrorRequest &request) {
    return Bounds(*request.span).start;
  });
  for (auto first = sorted.begin(), last = first; first != sorted.end();
       first = last) {
    uint64_t end = Bounds(*first->span).end;
    while (++last != sorted.end() && Bounds(*last->span).start < end)
      end = std::max(end, Bounds(*last->span).end);
    mirrorTogether({first, last}, end);
  }
}

CroqSpan Call::stage(const CroqSpan &host, bool copyBack) {
  CroqSpan device = host;
  for (auto [name, span] : adopted) {
    if (span != &host)
      continue;
    checkAdopted(name, host);
    setDenseStrides(device);
    return device;
  }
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
  uint64_t bytes = setDenseStrides(span);
  span.data = allocator && bytes
                  ? allocator->allocate(allocator->state, bytes, &span)
                  : queue.allocate(bytes);
  if (bytes && !span.data)
    fail("the caller's allocator cannot give ", bytes, " bytes");
  allocations.push_back(span.data);
}

CroqSpan Call::returnSpan(const CroqSpan &device, bool onHost) {
  if (!isDense(device) || std::find(allocations.begin(), allocations.end(),
                                    device.data) == allocations.end())
    fail("a result must be a whole buffer that the function allocated");
  CroqSpan result = device;
  if ((!onHost || !adopted.empty()) && !isMirrored) {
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
  for (const StridedMirror &mirror : writtenMirrors)
    downloadStrided(queue, mirror.host, mirror.device);
}

void Call::release(bool keepResult) {
  if (!keepResult) {
    std::free(hostResult);
    deviceResult = nullptr;
  }
  for (void *allocation : allocations) {
    if (!allocation || allocation == deviceResult)
      continue;
    if (allocator)
      allocator->free(allocator->state, allocation);
    else
      queue.free(allocation);
  }
  isMirrored = false;
  adopted.clear();
  writtenMirrors.clear();
  allocations.clear();
  mirrors.clear();
  deviceResult = hostResult = nullptr;
}

} // namespace croq::runtime
