//===- Simulator.cpp - A device that executes PTX -------------------------===//

#include "croq/Simulator/Simulator.h"

#include "Grid.h"
#include "Profile.h"
#include "Sanitizer/Sanitizer.h"
#include "TensorMap.h"

#include <algorithm>
#include <cstring>

namespace croq::sim {
namespace {

using namespace runtime;

uint64_t getSharedLimit(unsigned arch) {
  return (arch == 90 ? 227 : arch == 80 || arch == 87 ? 163 : 99) << 10;
}

std::string format(syntax::Extents extents) {
  return concat(extents[0], "x", extents[1], "x", extents[2]);
}

void checkLaunch(const Kernel &kernel, const LaunchShape &shape) {
  constexpr syntax::Extents maxGrid = {INT32_MAX, 65535, 65535};
  constexpr syntax::Extents maxBlock = {1024, 1024, 64};
  constexpr unsigned maxCluster = 8;
  auto refuse = [&](auto... parts) {
    throw DeviceError(
        concat("cannot launch kernel '", kernel.name, "': ", parts...));
  };
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (shape.grid[axis] < 1 || shape.grid[axis] > maxGrid[axis])
      refuse("a grid of ", format(shape.grid), " is not within ",
             format(maxGrid));
    if (shape.block[axis] < 1 || shape.block[axis] > maxBlock[axis])
      refuse("a block of ", format(shape.block), " threads is not within ",
             format(maxBlock));
  }
  const syntax::LaunchBounds &bounds = kernel.bounds;
  uint64_t threads = getVolume(shape.block);
  if (threads > maxBlock[0])
    refuse("a block of ", threads, " threads exceeds ", maxBlock[0]);
  if (bounds.requiredThreads && *bounds.requiredThreads != shape.block)
    refuse("a block of ", format(shape.block),
           " threads differs from .reqntid ", format(*bounds.requiredThreads));
  if (bounds.maxThreads && threads > getVolume(*bounds.maxThreads))
    refuse("a block of ", threads, " threads exceeds .maxntid ",
           format(*bounds.maxThreads));
  unsigned arch = kernel.module->syntax.arch;
  if (bounds.needsCluster && !bounds.requiredCluster)
    refuse(".explicitcluster needs .reqnctapercluster, since a launch gives no "
           "cluster");
  if (bounds.requiredCluster && arch < 90)
    refuse("a cluster needs .target sm_90");
  syntax::Extents cluster = bounds.getCluster();
  if (std::ranges::max(cluster) > maxCluster || getVolume(cluster) < 1 ||
      getVolume(cluster) > maxCluster)
    refuse("a cluster of ", format(cluster), " is not from 1 to ", maxCluster,
           " blocks");
  for (unsigned axis = 0; axis < 3; ++axis)
    if (shape.grid[axis] % cluster[axis] != 0)
      refuse("a grid of ", format(shape.grid),
             " is not a multiple of the cluster of ", format(cluster));
  uint64_t shared = kernel.dynamicSharedStart - sharedStart + shape.sharedBytes;
  if (shared > getSharedLimit(arch))
    refuse(shared, " bytes of shared memory exceed the ", getSharedLimit(arch),
           " of sm_", arch);
  if (shape.isCooperative && getVolume(shape.grid) > countResidentBlocks(shape))
    refuse("a cooperative grid of ", getVolume(shape.grid),
           " blocks exceeds the ", countResidentBlocks(shape),
           " that can run at once");
}

class Simulator final : public Device {
public:
  explicit Simulator(const Options &options) : options(options) {}

  std::string getArch() const override { return "sm_90a"; }
  bool needsCubin() const override { return false; }

  DeviceAddress allocate(uint64_t bytes, Stream) override {
    return memory.allocate(bytes, Fill::Poison).getAddress();
  }
  void free(DeviceAddress address, Stream) override { memory.free(address); }
  void *allocateMapped(uint64_t bytes) override {
    const Allocation &allocation = memory.allocate(bytes, Fill::Zero);
    return allocation.touch(allocation.getAddress(), bytes);
  }

  void copyToDevice(DeviceAddress to, const void *from, uint64_t bytes,
                    Stream) override {
    if (bytes == 0)
      return;
    std::memcpy(getBytes(to, bytes), from, bytes);
    memory.find(to, bytes)->define(to, bytes);
  }
  void copyToHost(void *to, DeviceAddress from, uint64_t bytes,
                  Stream) override {
    if (bytes != 0)
      std::memcpy(to, getBytes(from, bytes), bytes);
  }

  void encodeTensorMap(const TensorMapDescription &description,
                       CroqTensorMap &map) override {
    TensorMap::encode(description, map);
  }

  KernelHandle loadKernel(const CroqImage &image, const char *name) override {
    if (!image.ptx)
      throw DeviceError("the simulator needs PTX, and the image has none");
    const Module &module =
        modules.try_emplace(image.id, image.ptx, memory).first->second;
    return kernels.emplace_back(buildKernel(module, name)).get();
  }

  void launch(KernelHandle handle, const LaunchShape &shape, void **parameters,
              Stream) override {
    const auto &kernel = *static_cast<const Kernel *>(handle);
    checkLaunch(kernel, shape);
    Launch launch{kernel, shape, std::vector<uint8_t>(kernel.parameterBytes),
                  memory, options.seed};
    for (const Symbol &parameter : kernel.parameters)
      std::memcpy(launch.parameters.data() + parameter.address, *parameters++,
                  parameter.bytes);
    if (shape.isCooperative)
      launch.gridWorkspace = resetGridWorkspace();
    std::optional<Sanitizer> sanitizer;
    if (options.sanitize != Sanitize::Off)
      launch.sanitizer =
          &sanitizer.emplace(launch, options.sanitize == Sanitize::On);
    if (profile) {
      profile->startLaunch(kernel);
      launch.profile = &*profile;
    }
    Grid(launch).run();
  }

  void synchronize(Stream) override {}

  void startProfile() override { profile.emplace(); }
  std::string getProfile() const override {
    return profile ? profile->format() : "";
  }

private:
  DeviceAddress resetGridWorkspace() {
    constexpr uint64_t zeros = 0;
    if (!gridWorkspace)
      gridWorkspace = allocate(sizeof(zeros), nullptr);
    copyToDevice(gridWorkspace, &zeros, sizeof(zeros), nullptr);
    return gridWorkspace;
  }

  uint8_t *getBytes(DeviceAddress address, uint64_t bytes) const {
    const Allocation *allocation = memory.find(address, bytes);
    if (!allocation)
      throw DeviceError(concat("invalid copy of ", bytes, " bytes at ",
                               memory.describe(address)));
    return allocation->touch(address, bytes);
  }

  Options options;
  std::optional<Profile> profile;
  GlobalMemory memory;
  DeviceAddress gridWorkspace = 0;
  std::map<uint64_t, Module> modules; ///< By the id of their image.
  std::vector<std::unique_ptr<Kernel>> kernels;
};

} // namespace

std::vector<uint64_t> getParameterSizes(KernelHandle kernel) {
  std::vector<uint64_t> sizes;
  for (const Symbol &parameter :
       static_cast<const Kernel *>(kernel)->parameters)
    sizes.push_back(parameter.bytes);
  return sizes;
}

uint64_t countResidentBlocks(const LaunchShape &shape) {
  constexpr uint64_t processors = 132, maxBlocks = 32, maxThreads = 2048;
  constexpr uint64_t sharedBytes = 228 << 10, reservedBytes = 1 << 10;
  return processors *
         std::min({maxBlocks,
                   maxThreads / alignTo(getVolume(shape.block), warpSize),
                   sharedBytes / (shape.sharedBytes + reservedBytes)});
}

std::unique_ptr<runtime::Device> createSimulator(const Options &options) {
  return std::make_unique<Simulator>(options);
}

} // namespace croq::sim
