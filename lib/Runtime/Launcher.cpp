//===- Launcher.cpp - Loading and launching kernels -----------------------===//

#include "Launcher.h"

#include "Error.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <mutex>

namespace croq::runtime {
namespace {

constexpr std::array<int64_t, 3> maxGrid = {INT32_MAX, 65535, 65535};
constexpr int64_t maxThreads = 1024;

struct Arch {
  uint32_t computeCapability = 0;
  /// A suffix, as in sm_90a, asks for features that later GPUs lack.
  bool isSpecific = false;

  bool ptxRunsOn(uint32_t device) const {
    return isSpecific ? device == computeCapability
                      : device >= computeCapability;
  }
  bool cubinRunsOn(uint32_t device) const {
    return ptxRunsOn(device) && device / 10 == computeCapability / 10;
  }
};

Arch parseArch(std::string_view name) {
  constexpr std::string_view prefix = "sm_";
  if (name.starts_with(prefix)) {
    Arch arch;
    const char *end = name.data() + name.size();
    auto [rest, error] = std::from_chars(name.data() + prefix.size(), end,
                                         arch.computeCapability);
    arch.isSpecific = rest != end;
    if (error == std::errc())
      return arch;
  }
  fail("'", name, "' is not an architecture such as sm_80 or sm_90a");
}

/// Contexts on several threads may share an image.
uint64_t getImageId(CroqImage &image) {
  static std::atomic<uint64_t> nextId = 1;
  std::atomic_ref id(image.id);
  uint64_t unset = 0;
  if (id.load(std::memory_order_relaxed) == 0)
    id.compare_exchange_strong(unset, nextId++);
  return id.load(std::memory_order_relaxed);
}

/// Returns the image with the code that a device will read, compiled if need
/// be, and without a cubin that the device cannot run.
CroqImage selectCode(CroqImage &image, bool wantsCubin) {
  static std::mutex compiling;
  std::scoped_lock lock(compiling);
  if (image.compile && (wantsCubin ? !image.cubin : !image.ptx))
    if (const char *message = image.compile(&image, wantsCubin))
      fail(message);
  CroqImage selected = image;
  if (!wantsCubin)
    selected.cubin = nullptr;
  if (!selected.cubin && !selected.ptx)
    fail("this device needs the PTX of the code for ", image.arch,
         ", but the library has none");
  return selected;
}

} // namespace

void Launcher::checkArch(const char *arch) const {
  uint32_t capability = properties.computeCapability;
  if (!parseArch(arch).ptxRunsOn(capability))
    fail("code for ", arch, " cannot run on ", properties.name,
         " (compute capability ", capability / 10, ".", capability % 10,
         "); compile it with --arch ", queue.device->getArch());
}

LaunchShape Launcher::checkShape(const int64_t *grid, int64_t threads,
                                 int64_t sharedBytes) const {
  LaunchShape shape = {{},
                       {static_cast<uint32_t>(threads), 1, 1},
                       static_cast<uint32_t>(sharedBytes)};
  for (int dim = 0; dim < 3; ++dim) {
    if (grid[dim] < 0 || grid[dim] > maxGrid[dim])
      fail<ArgumentError>("the grid has ", grid[dim], " blocks along ",
                          "xyz"[dim], ", but must have 0 to ", maxGrid[dim]);
    shape.grid[dim] = grid[dim];
  }
  if (threads < 0 || threads > maxThreads)
    fail("a block has ", threads, " threads, but must have 0 to ", maxThreads);
  if (sharedBytes < 0 || sharedBytes > properties.maxSharedBytes)
    fail("a block needs ", sharedBytes, " bytes of shared memory, but ",
         properties.name, " allows ", properties.maxSharedBytes);
  return shape;
}

KernelHandle Launcher::load(const CroqKernel &kernel) const {
  CroqImage &image = *kernel.image;
  checkArch(image.arch);
  bool wantsCubin =
      queue.device->needsCubin() &&
      parseArch(image.arch).cubinRunsOn(properties.computeCapability);
  return queue.device->loadKernel(selectCode(image, wantsCubin), kernel.name);
}

Launcher::LoadedKernel &Launcher::getKernel(const CroqKernel &kernel) {
  std::pair key(getImageId(*kernel.image), getAddress(&kernel));
  if (auto found = kernels.find(key); found != kernels.end())
    return found->second;

  LoadedKernel loaded = {load(kernel),
                         static_cast<uint32_t>(messages.size() + 1)};
  if (kernel.messageCount && !fault)
    fault = static_cast<CroqFault *>(
        queue.device->allocateMapped(sizeof(CroqFault)));
  messages.insert(messages.end(), kernel.messages,
                  kernel.messages + kernel.messageCount);
  return kernels[key] = loaded;
}

void Launcher::launch(const CroqKernel &kernel, const int64_t *grid,
                      int64_t threads, int64_t sharedBytes, void **parameters,
                      int32_t flags, Stream stream) {
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0 || threads == 0)
    return;
  LaunchShape shape = checkShape(grid, threads, sharedBytes);
  shape.isCooperative = flags & CROQ_LAUNCH_COOPERATIVE;
  LoadedKernel &loaded = getKernel(kernel);
  if (kernel.messageCount) {
    allParameters.assign(parameters, parameters + kernel.parameterCount);
    allParameters.push_back(static_cast<void *>(&fault));
    allParameters.push_back(&loaded.firstMessage);
    parameters = allParameters.data();
  }
  bool isAsync = flags & CROQ_LAUNCH_ASYNC;
  if (!isAsync)
    join();
  if (!(flags & CROQ_LAUNCH_ON_STREAM) || stream == queue.stream)
    return queue.device->launch(loaded.handle, shape, parameters, queue.stream);
  queue.device->orderStreams(queue.stream, stream);
  queue.device->launch(loaded.handle, shape, parameters, stream);
  if (std::ranges::find(unjoined, stream) == unjoined.end())
    unjoined.push_back(stream);
  if (!isAsync)
    join();
}

void Launcher::joinAll() {
  for (; !unjoined.empty(); unjoined.pop_back())
    queue.device->orderStreams(unjoined.back(), queue.stream);
}

void Launcher::raiseFault() {
  // The thread that claimed the record may still be writing its values.
  queue.device->synchronize(queue.stream);
  CroqFault record = std::exchange(*fault, {});
  if (record.message > messages.size())
    fail("a kernel overwrote the record of its device checks");
  throw DeviceFault(formatMessage(messages[record.message - 1], record.values));
}

} // namespace croq::runtime
