//===- CudaDevice.cpp - A GPU behind the CUDA driver ----------------------===//

#include "CudaDevice.h"

#include "CudaDriver.h"
#include "Error.h"
#include "Span.h"

#include <cstring>
#include <unordered_map>
#include <vector>

namespace croq::runtime {
namespace {

using cuda::Handle;

/// Makes a context current. Another library's context is put back afterwards;
/// a thread that had none keeps this one, which makes the next use cheaper.
class ContextScope {
public:
  ContextScope(const cuda::Driver &driver, Handle context) : driver(driver) {
    Handle current = nullptr;
    driver.cuCtxGetCurrent(&current);
    if (current != context && driver.cuCtxSetCurrent(context) == 0)
      displaced = current;
  }
  ContextScope(const ContextScope &) = delete;
  ~ContextScope() {
    if (displaced)
      driver.cuCtxSetCurrent(displaced);
  }

private:
  const cuda::Driver &driver;
  Handle displaced = nullptr;
};

/// While any stream is captured, the driver refuses calls that a graph would
/// not replay. These are such calls, on which no captured work depends.
class OutsideCapture {
public:
  explicit OutsideCapture(const cuda::Driver &driver) : driver(driver) {
    driver.cuThreadExchangeStreamCaptureMode(&mode);
  }
  OutsideCapture(const OutsideCapture &) = delete;
  ~OutsideCapture() { driver.cuThreadExchangeStreamCaptureMode(&mode); }

private:
  const cuda::Driver &driver;
  int mode = cuda::captureModeRelaxed;
};

int getTensorMapType(CroqType type) {
  switch (type) {
  case CROQ_BOOL:
  case CROQ_S8:
  case CROQ_U8:
  case CROQ_F8_E4M3:
  case CROQ_F8_E5M2:
    return cuda::tensorMapU8;
  case CROQ_S16:
  case CROQ_U16:
    return cuda::tensorMapU16;
  case CROQ_S32:
    return cuda::tensorMapS32;
  case CROQ_U32:
    return cuda::tensorMapU32;
  case CROQ_S64:
    return cuda::tensorMapS64;
  case CROQ_U64:
    return cuda::tensorMapU64;
  case CROQ_F16:
    return cuda::tensorMapF16;
  case CROQ_BF16:
    return cuda::tensorMapBF16;
  case CROQ_F32:
    return cuda::tensorMapF32;
  case CROQ_F64:
    return cuda::tensorMapF64;
  }
  fail("unknown element type ", static_cast<int>(type));
}

int getSwizzle(uint32_t bytes) {
  switch (bytes) {
  case 32:
    return cuda::swizzle32B;
  case 64:
    return cuda::swizzle64B;
  case 128:
    return cuda::swizzle128B;
  default:
    return cuda::swizzleNone;
  }
}

/// Works in the primary context, which PyTorch and the CUDA runtime share.
class CudaDevice final : public Device {
public:
  explicit CudaDevice(std::optional<int> ordinal) {
    if (ordinal || driver.cuCtxGetDevice(&device) != 0)
      driver.check(driver.cuDeviceGet(&device, ordinal.value_or(0)),
                   "find a GPU");
    readProperties();
    if (properties.computeCapability < 80)
      fail(properties.name, " is too old: compute capability 8.0 is needed");
    driver.check(driver.cuDevicePrimaryCtxRetain(&context, device),
                 "open the GPU");
  }
  CudaDevice(const CudaDevice &) = delete;

  ~CudaDevice() override {
    {
      ContextScope scope(driver, context);
      if (!modules.empty())
        driver.cuCtxSynchronize();
      for (const auto &[id, module] : modules)
        driver.cuModuleUnload(module);
      if (orderingEvent)
        driver.cuEventDestroy(orderingEvent);
      for (void *memory : mappedMemory)
        driver.cuMemFreeHost(memory);
    }
    driver.cuDevicePrimaryCtxRelease(device);
  }

  /// A CUdevice is its ordinal.
  int getOrdinal() const { return device; }

  DeviceProperties getProperties() const override { return properties; }

  /// GPUs after Hopper lack wgmma, and run sm_89 code from its PTX.
  std::string getArch() const override {
    uint32_t capability = properties.computeCapability;
    if (capability == 90)
      return "sm_90a";
    if (capability >= 89)
      return "sm_89";
    return capability >= 86 ? "sm_86" : "sm_80";
  }

  bool needsCubin() const override { return true; }

  DeviceAddress allocate(uint64_t bytes, Stream stream) override {
    ContextScope scope(driver, context);
    cuda::Address address = 0;
    if (cuda::Result result = driver.cuMemAllocAsync(&address, bytes, stream))
      raise(result, "allocate " + std::to_string(bytes) + " bytes on the GPU");
    return address;
  }

  void free(DeviceAddress address, Stream stream) override {
    ContextScope scope(driver, context);
    driver.check(driver.cuMemFreeAsync(address, stream), "free GPU memory");
  }

  /// With unified addressing, which every supported GPU has, kernels reach
  /// mapped memory at its host address.
  void *allocateMapped(uint64_t bytes) override {
    ContextScope scope(driver, context);
    OutsideCapture relaxed(driver);
    void *memory = nullptr;
    driver.check(
        driver.cuMemHostAlloc(&memory, bytes, cuda::hostAllocDeviceMap),
        "allocate mapped memory");
    mappedMemory.push_back(memory);
    return std::memset(memory, 0, bytes);
  }

  void copyToDevice(DeviceAddress to, const void *from, uint64_t bytes,
                    Stream stream) override {
    ContextScope scope(driver, context);
    driver.check(driver.cuMemcpyHtoDAsync(to, from, bytes, stream),
                 "copy to the GPU");
    synchronize(stream);
  }

  void copyToHost(void *to, DeviceAddress from, uint64_t bytes,
                  Stream stream) override {
    ContextScope scope(driver, context);
    driver.check(driver.cuMemcpyDtoHAsync(to, from, bytes, stream),
                 "copy from the GPU");
    synchronize(stream);
  }

  void encodeTensorMap(const TensorMapDescription &description,
                       CroqTensorMap &map) override {
    static constexpr std::array<uint32_t, 5> unitSteps = {1, 1, 1, 1, 1};
    if (properties.computeCapability < 90)
      fail("TMA needs code for sm_90a, which cannot run on ", properties.name,
           "; compile with --arch ", getArch());
    ContextScope scope(driver, context);
    driver.check(driver.cuTensorMapEncodeTiled(
                     &map, getTensorMapType(description.type), description.rank,
                     getPointer(description.address),
                     description.extents.data(), description.strideBytes.data(),
                     description.box.data(), unitSteps.data(),
                     cuda::interleaveNone, getSwizzle(description.swizzleBytes),
                     cuda::l2Promotion128B, cuda::fillWithZeros),
                 "encode a tensor map");
  }

  KernelHandle loadKernel(const CroqImage &image, const char *name) override {
    ContextScope scope(driver, context);
    OutsideCapture relaxed(driver);
    Handle function = nullptr;
    if (cuda::Result result =
            driver.cuModuleGetFunction(&function, getModule(image), name))
      raise(result, "find the kernel '" + std::string(name) + "'");
    allowAllSharedMemory(function);
    return function;
  }

  void launch(KernelHandle kernel, const LaunchShape &shape, void **parameters,
              Stream stream) override {
    ContextScope scope(driver, context);
    if (shape.isCooperative)
      return driver.check(driver.cuLaunchCooperativeKernel(
                              kernel, shape.grid[0], shape.grid[1],
                              shape.grid[2], shape.block[0], shape.block[1],
                              shape.block[2], shape.sharedBytes, stream,
                              parameters),
                          "launch all blocks of the kernel at once");
    driver.check(driver.cuLaunchKernel(
                     kernel, shape.grid[0], shape.grid[1], shape.grid[2],
                     shape.block[0], shape.block[1], shape.block[2],
                     shape.sharedBytes, stream, parameters, nullptr),
                 "launch the kernel");
  }

  void synchronize(Stream stream) override {
    ContextScope scope(driver, context);
    driver.check(driver.cuStreamSynchronize(stream), "finish the GPU's work");
  }

  /// A wait is for the record before it, so one event serves them all.
  void orderStreams(Stream earlier, Stream later) override {
    ContextScope scope(driver, context);
    if (!orderingEvent)
      driver.check(
          driver.cuEventCreate(&orderingEvent, cuda::eventWithoutTiming),
          "create an event");
    driver.check(driver.cuEventRecord(orderingEvent, earlier),
                 "order two streams");
    driver.check(driver.cuStreamWaitEvent(later, orderingEvent, 0),
                 "order two streams");
  }

  bool isCapturing(Stream stream) override {
    ContextScope scope(driver, context);
    int status = cuda::captureStatusNone;
    // The default stream gives an error while a stream that it waits for is.
    return driver.cuStreamIsCapturing(stream, &status) != 0 ||
           status != cuda::captureStatusNone;
  }

  EventHandle recordEvent(Stream stream, bool isTimed) override {
    ContextScope scope(driver, context);
    Handle event = nullptr;
    driver.check(
        driver.cuEventCreate(&event, isTimed ? 0 : cuda::eventWithoutTiming),
        "create an event");
    if (cuda::Result result = driver.cuEventRecord(event, stream)) {
      driver.cuEventDestroy(event);
      raise(result, "record an event");
    }
    return event;
  }

  bool isDone(EventHandle event) override {
    ContextScope scope(driver, context);
    OutsideCapture relaxed(driver);
    return driver.cuEventQuery(event) != cuda::notReady;
  }

  double getSeconds(EventHandle start, EventHandle end) override {
    ContextScope scope(driver, context);
    float milliseconds = 0;
    driver.check(driver.cuEventElapsedTime(&milliseconds, start, end),
                 "time the GPU's work");
    return milliseconds / 1e3;
  }

  void destroyEvent(EventHandle event) override {
    ContextScope scope(driver, context);
    driver.cuEventDestroy(event);
  }

private:
  [[noreturn]] void raise(cuda::Result result, const std::string &action,
                          const char *log = "") const {
    driver.raise(result, action.c_str(), log);
  }

  uint32_t getAttribute(int attribute) const {
    int value = 0;
    driver.check(driver.cuDeviceGetAttribute(&value, attribute, device),
                 "query the GPU");
    return value;
  }

  void readProperties() {
    std::array<char, 256> name = {};
    driver.check(driver.cuDeviceGetName(name.data(), name.size(), device),
                 "query the GPU");
    properties = {name.data(),
                  10 * getAttribute(cuda::computeCapabilityMajor) +
                      getAttribute(cuda::computeCapabilityMinor),
                  getAttribute(cuda::maxSharedMemoryPerBlockOptin),
                  /*isSimulator=*/false,
                  getAttribute(cuda::multiprocessorCount)};
  }

  Handle getModule(const CroqImage &image) {
    if (auto found = modules.find(image.id); found != modules.end())
      return found->second;
    std::array<char, 4096> log = {};
    std::array options = {cuda::jitErrorLogBuffer,
                          cuda::jitErrorLogBufferBytes};
    Handle module = nullptr;
    cuda::Result result = 0;
    // A driver that is older than ptxas refuses the cubin, but may take the
    // PTX.
    for (const void *code :
         {image.cubin, static_cast<const void *>(image.ptx)}) {
      if (!code)
        continue;
      std::array<void *, 2> values = {log.data(), getPointer(log.size() - 1)};
      result = driver.cuModuleLoadDataEx(&module, code, options.size(),
                                         options.data(), values.data());
      if (result == 0)
        return modules[image.id] = module;
    }
    raise(result, "load the code for " + std::string(image.arch), log.data());
  }

  /// Without this a launch may have only 48 KiB. It is a limit, not a request:
  /// occupancy follows what each launch asks for.
  void allowAllSharedMemory(Handle function) const {
    int staticBytes = 0;
    driver.check(driver.cuFuncGetAttribute(
                     &staticBytes, cuda::functionStaticSharedBytes, function),
                 "query a kernel");
    driver.check(driver.cuFuncSetAttribute(
                     function, cuda::functionMaxDynamicSharedBytes,
                     static_cast<int>(properties.maxSharedBytes) - staticBytes),
                 "raise a kernel's shared-memory limit");
  }

  cuda::Driver driver;
  int device = 0;
  Handle context = nullptr;
  Handle orderingEvent = nullptr;
  DeviceProperties properties;
  std::unordered_map<uint64_t, Handle> modules;
  std::vector<void *> mappedMemory;
};

} // namespace

std::unique_ptr<Device> openCudaDevice(std::optional<int> ordinal) {
  return std::make_unique<CudaDevice>(ordinal);
}

int getCudaOrdinal(const Device &device) {
  const auto *gpu = dynamic_cast<const CudaDevice *>(&device);
  return gpu ? gpu->getOrdinal() : -1;
}

} // namespace croq::runtime
