//===- Call.h - The memory of one call --------------------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_CALL_H
#define CROQ_LIB_RUNTIME_CALL_H

#include "Queue.h"
#include "croq/Runtime/Interop.h"

#include <span>
#include <vector>

namespace croq::runtime {

/// Owns the staged copies, scratch and result of the call in progress.
class Call {
public:
  explicit Call(const Queue &queue) : queue(queue) {}

  void setAllocator(const CroqAllocator *other) { allocator = other; }

  /// As croqMirrorSpans.
  void mirror(std::span<const CroqMirrorRequest> requests);
  /// As croqAdoptSpan.
  void adopt(const char *name, const CroqSpan *span) {
    adopted.emplace_back(name, span);
  }
  CroqSpan stage(const CroqSpan &host, bool copyBack);
  void allocateScratch(CroqSpan &span);
  CroqSpan returnSpan(const CroqSpan &device, bool onHost);

  bool hasHostSpans() const { return isMirrored || !mirrors.empty(); }
  bool ownsMemory() const { return !allocations.empty(); }
  /// Updates the written host spans and a result on the host.
  void copyBack() const;
  /// Frees what the caller does not keep, and readies this for the next call.
  void release(bool keepResult);

private:
  /// A host span and its dense copy on the device.
  struct Mirror {
    CroqSpan host;
    void *device;
    bool copyBack;
  };

  /// A host span, and its first element in a copy with the same strides.
  struct StridedMirror {
    CroqSpan host;
    char *device;
  };

  void mirrorTogether(std::span<const CroqMirrorRequest> requests,
                      uint64_t end);

  const Queue &queue;
  const CroqAllocator *allocator = nullptr;
  std::vector<Mirror> mirrors;
  std::vector<std::pair<const char *, const CroqSpan *>> adopted;
  bool isMirrored = false;
  std::vector<StridedMirror> writtenMirrors;
  std::vector<void *> allocations;
  void *deviceResult = nullptr;
  void *hostResult = nullptr;
};

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_CALL_H
