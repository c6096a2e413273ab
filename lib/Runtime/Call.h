//===- Call.h - The memory of one call --------------------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_CALL_H
#define CROQ_LIB_RUNTIME_CALL_H

#include "Queue.h"

#include <vector>

namespace croq::runtime {

/// Owns the staged copies, scratch and result of the call in progress.
class Call {
public:
  explicit Call(const Queue &queue) : queue(queue) {}

  CroqSpan stage(const CroqSpan &host, bool copyBack);
  void allocateScratch(CroqSpan &span);
  CroqSpan returnSpan(const CroqSpan &device, bool onHost);

  bool hasHostSpans() const { return !mirrors.empty(); }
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

  const Queue &queue;
  std::vector<Mirror> mirrors;
  std::vector<void *> allocations;
  void *deviceResult = nullptr;
  void *hostResult = nullptr;
};

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_CALL_H
