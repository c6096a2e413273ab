//===- Launcher.h - Loading and launching kernels ---------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_LAUNCHER_H
#define CROQ_LIB_RUNTIME_LAUNCHER_H

#include "Queue.h"

#include <map>
#include <utility>
#include <vector>

namespace croq::runtime {

/// Loads each kernel once, launches it, and reports its failed device checks.
class Launcher {
public:
  explicit Launcher(const Queue &queue)
      : queue(queue), properties(queue.device->getProperties()) {}

  const DeviceProperties &getProperties() const { return properties; }

  /// Throws if the device cannot run code for `arch`.
  void checkArch(const char *arch) const;

  void launch(const CroqKernel &kernel, const int64_t *grid, int64_t threads,
              int64_t sharedBytes, void **parameters, int32_t flags,
              Stream stream);

  /// Has the queue's stream wait for the asynchronous launches of this call.
  void join() {
    if (!unjoined.empty())
      joinAll();
  }
  /// Leaves them for the caller to wait for.
  void detach() { unjoined.clear(); }

  /// Throws a failed check that has reached the host, without waiting for one.
  void pollFault() {
    if (fault && __atomic_load_n(&fault->message, __ATOMIC_RELAXED))
      raiseFault();
  }

  void synchronize() {
    join();
    queue.device->synchronize(queue.stream);
    pollFault();
  }

private:
  struct LoadedKernel {
    KernelHandle handle;
    uint32_t firstMessage;
  };

  LaunchShape checkShape(const int64_t *grid, int64_t threads,
                         int64_t sharedBytes) const;
  LoadedKernel &getKernel(const CroqKernel &kernel);
  KernelHandle load(const CroqKernel &kernel) const;
  void joinAll();
  [[noreturn]] void raiseFault();

  const Queue &queue;
  DeviceProperties properties;
  /// Keyed on the image's id and the kernel's address.
  std::map<std::pair<uint64_t, uint64_t>, LoadedKernel> kernels;
  /// Copies, since a fault may be raised after its library is unloaded. Message
  /// number n is at index n - 1.
  std::vector<std::string> messages;
  CroqFault *fault = nullptr;
  std::vector<Stream> unjoined;
  /// Kept between launches for its capacity.
  std::vector<void *> allParameters;
};

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_LAUNCHER_H
