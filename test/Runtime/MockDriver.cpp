//===- MockDriver.cpp - A libcuda.so.1 in front of the simulator ----------===//
//
// It is as strict as the driver where the runtime could go wrong: calls need a
// current context, large shared memory must be asked for, and a kernel's crash
// shows only later and then for good. It cannot run a cubin, so it checks the
// header and refuses it, as a driver that is older than ptxas does.
//
//   CROQ_MOCK_CAPABILITY=86  the compute capability, by default 90; 0: no GPU
//   CROQ_MOCK_TRACE=1        prints loads and launches on standard error
//   CROQ_MOCK_TRACE=2        also allocations, copies, tensor maps and waits
//   CROQ_MOCK_GPUS=2         how many GPUs, by default 1; they share a memory
//   CROQ_MOCK_IDLE=1         launches, tensor maps and memory do nothing
//
//===----------------------------------------------------------------------===//

#include "MockDriver.h"
#include "croq/Simulator/Simulator.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <elf.h>
#include <list>
#include <map>
#include <span>
#include <utility>
#include <vector>

using namespace croq::runtime;
using namespace mock;

struct CUctx_st {
  int retainCount = 0;
};

struct CUfunc_st {
  KernelHandle kernel;
  int maxDynamicSharedBytes = 48 * 1024;
};

struct CUmod_st {
  std::string ptx;
  uint64_t id;
  std::list<CUfunc_st> functions;
};

namespace {

const int capability = readSetting("CROQ_MOCK_CAPABILITY", 90);
const bool isIdle = readSetting("CROQ_MOCK_IDLE", 0);
const int maxSharedBytes = 1024 * (capability == 90   ? 227
                                   : capability == 80 ? 163
                                                      : 99);

const std::map<CUdevice_attribute, int> otherAttributes = {
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 * 1024},
    {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
    {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 64 * 1024},
    {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
    {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
    {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
    {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
     maxSharedBytes + 1024},
    {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1}};

Device *simulator = nullptr;
/// Never destroyed, since contexts may be released as the process ends.
const std::span<CUctx_st> primaryContexts = [] {
  size_t count = readSetting("CROQ_MOCK_GPUS", 1);
  return std::span(new CUctx_st[count], count);
}();
thread_local CUcontext currentContext = nullptr;
CUresult crash = CUDA_SUCCESS;
const std::map<CUresult, const char *> errorNames = {
#define NAME(error) {error, #error}
    NAME(CUDA_ERROR_INVALID_VALUE),
    NAME(CUDA_ERROR_OUT_OF_MEMORY),
    NAME(CUDA_ERROR_NOT_INITIALIZED),
    NAME(CUDA_ERROR_NO_DEVICE),
    NAME(CUDA_ERROR_INVALID_IMAGE),
    NAME(CUDA_ERROR_INVALID_CONTEXT),
    NAME(CUDA_ERROR_INVALID_PTX),
    NAME(CUDA_ERROR_NOT_FOUND),
    NAME(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
    NAME(CUDA_ERROR_STREAM_CAPTURE_ISOLATION),
    NAME(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE),
    NAME(CUDA_ERROR_LAUNCH_FAILED),
    NAME(CUDA_ERROR_INVALID_DEVICE),
#undef NAME
};

/// The number of GPUs if no primary context is current.
size_t getCurrentGpu() {
  size_t gpu = 0;
  while (gpu < primaryContexts.size() &&
         &primaryContexts[gpu] != currentContext)
    ++gpu;
  return gpu;
}

/// Runs `body` if the context is usable. Returns `failure` if it throws.
template <typename Body>
CUresult inContext(CUresult failure, Body body) {
  if (CUresult result = checkContext())
    return result;
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const DeviceError &error) {
    std::fprintf(stderr, "mock: %s\n", error.what());
    return failure;
  }
}

void require(bool condition, const char *rule) {
  if (!condition)
    throw DeviceError(rule);
}

CroqType convertType(CUtensorMapDataType type) {
  static const std::map<CUtensorMapDataType, CroqType> types = {
      {CU_TENSOR_MAP_DATA_TYPE_UINT8, CROQ_U8},
      {CU_TENSOR_MAP_DATA_TYPE_UINT16, CROQ_U16},
      {CU_TENSOR_MAP_DATA_TYPE_UINT32, CROQ_U32},
      {CU_TENSOR_MAP_DATA_TYPE_INT32, CROQ_S32},
      {CU_TENSOR_MAP_DATA_TYPE_UINT64, CROQ_U64},
      {CU_TENSOR_MAP_DATA_TYPE_INT64, CROQ_S64},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT16, CROQ_F16},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT32, CROQ_F32},
      {CU_TENSOR_MAP_DATA_TYPE_FLOAT64, CROQ_F64},
      {CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, CROQ_BF16}};
  return types.at(type);
}

void writeErrorLog(const char *text, unsigned count,
                   const CUjit_option *options, void **values) {
  std::map<CUjit_option, void *> byOption;
  for (unsigned i = 0; i < count; ++i)
    byOption[options[i]] = values[i];
  std::snprintf(
      static_cast<char *>(byOption[CU_JIT_ERROR_LOG_BUFFER]),
      reinterpret_cast<size_t>(byOption[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]),
      "%s", text);
}

/// A graph holds copies of the parameters.
void captureLaunch(CUfunction function, const LaunchShape &shape,
                   CUstream stream, void **parameters) {
  std::vector<std::string> values;
  for (uint64_t bytes : croq::sim::getParameterSizes(function->kernel))
    values.emplace_back(static_cast<char *>(*parameters++), bytes);
  addToGraph(stream, [=]() mutable {
    std::vector<void *> pointers;
    for (std::string &value : values)
      pointers.push_back(value.data());
    return inContext(CUDA_ERROR_LAUNCH_FAILED, [&] {
      simulator->launch(function->kernel, shape, pointers.data(), nullptr);
    });
  });
}

CUresult launch(CUfunction function, const LaunchShape &shape, CUstream stream,
                void **parameters) {
  if (CUresult result = checkContext())
    return result;
  if (static_cast<int>(shape.sharedBytes) > function->maxDynamicSharedBytes)
    return CUDA_ERROR_INVALID_VALUE;
  if (isTraced)
    std::fprintf(stderr, "mock: %slaunch on GPU %zu, stream %zu\n",
                 shape.isCooperative ? "cooperative " : "", getCurrentGpu(),
                 reinterpret_cast<size_t>(stream));
  if (isCaptured(stream)) {
    captureLaunch(function, shape, stream, parameters);
    return CUDA_SUCCESS;
  }
  microseconds += uint64_t(shape.grid[0]) * shape.grid[1] * shape.grid[2];
  if (!isIdle)
    crash = inContext(CUDA_ERROR_LAUNCH_FAILED, [&] {
      simulator->launch(function->kernel, shape, parameters, nullptr);
    });
  return CUDA_SUCCESS;
}

} // namespace

void mock::traceDetail(const char *action) {
  if (traceLevel > 1)
    std::fprintf(stderr, "mock: %s\n", action);
}

CUresult mock::checkContext() {
  if (!simulator)
    return CUDA_ERROR_NOT_INITIALIZED;
  if (getCurrentGpu() == primaryContexts.size() ||
      currentContext->retainCount == 0)
    return CUDA_ERROR_INVALID_CONTEXT;
  return crash;
}

// NOLINTBEGIN(readability-identifier-naming)

CUresult cuGetErrorName(CUresult error, const char **name) {
  auto found = errorNames.find(error);
  *name = found == errorNames.end() ? nullptr : found->second;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult, const char **text) {
  *text = "the mock driver refused";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) {
  if (capability == 0)
    return CUDA_ERROR_NO_DEVICE;
  if (!simulator)
    simulator = croq::sim::createSimulator({}).release();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  if (static_cast<size_t>(ordinal) >= primaryContexts.size())
    return CUDA_ERROR_INVALID_DEVICE;
  *device = ordinal;
  return simulator ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice) {
  std::snprintf(name, size, "Mock GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *value = capability / 10;
  else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = capability % 10;
  else if (attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
    *value = maxSharedBytes;
  else if (otherAttributes.contains(attribute))
    *value = otherAttributes.at(attribute);
  else if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    *value = static_cast<int>(DeviceProperties().multiprocessors);
  else
    return CUDA_ERROR_INVALID_VALUE;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  *context = &primaryContexts[device];
  ++(*context)->retainCount;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  --primaryContexts[device].retainCount;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  return inContext(CUDA_ERROR_INVALID_VALUE,
                   [&] { *device = static_cast<int>(getCurrentGpu()); });
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = currentContext;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  currentContext = context;
  return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream) {
  traceDetail("allocate");
  if (isIdle) {
    static CUdeviceptr end = 1 << 20;
    *address = std::exchange(end, end + (bytes + 255) / 256 * 256);
    return checkContext();
  }
  return inContext(CUDA_ERROR_OUT_OF_MEMORY,
                   [&] { *address = simulator->allocate(bytes, nullptr); });
}

/// A graph keeps its memory.
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  if (isIdle || isCaptured(stream))
    return checkContext();
  return inContext(CUDA_ERROR_INVALID_VALUE,
                   [&] { simulator->free(address, nullptr); });
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
  traceDetail("allocate mapped");
  if (isUnsafeCallForbidden())
    return spoilCapture();
  return inContext(CUDA_ERROR_OUT_OF_MEMORY, [&] {
    // The driver does not clear it.
    *memory = std::memset(simulator->allocateMapped(bytes), 0xA5, bytes);
  });
}

CUresult cuMemFreeHost(void *) { return checkContext(); }

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream) {
  traceDetail("copy");
  if (isIdle)
    return checkContext();
  return inContext(CUDA_ERROR_INVALID_VALUE,
                   [&] { simulator->copyToDevice(to, from, bytes, nullptr); });
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream) {
  traceDetail("copy");
  if (isIdle)
    return checkContext();
  return inContext(CUDA_ERROR_INVALID_VALUE,
                   [&] { simulator->copyToHost(to, from, bytes, nullptr); });
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values) {
  static uint64_t lastId = 0;
  if (isUnsafeCallForbidden())
    return spoilCapture();
  if (CUresult result = checkContext())
    return result;
  const auto *text = static_cast<const char *>(image);
  if (std::strncmp(text, ELFMAG, SELFMAG) == 0) {
    Elf64_Ehdr header;
    std::memcpy(&header, image, sizeof(header));
    if (isTraced)
      std::fprintf(stderr, "mock: load %s\n",
                   header.e_machine == EM_CUDA ? "cubin" : "foreign ELF");
    return CUDA_ERROR_INVALID_IMAGE;
  }
  if (isTraced)
    std::fputs("mock: load PTX\n", stderr);
  if (!std::strstr(text, ".version")) {
    writeErrorLog("Missing .version directive", count, options, values);
    return CUDA_ERROR_INVALID_PTX;
  }
  *module = new CUmod_st{text, ++lastId, {}};
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  return inContext(CUDA_ERROR_INVALID_VALUE, [&] { delete module; });
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  return inContext(CUDA_ERROR_NOT_FOUND, [&] {
    CroqImage image = {};
    image.arch = "sm_90a";
    image.ptx = module->ptx.c_str();
    image.id = module->id;
    module->functions.push_back({simulator->loadKernel(image, name)});
    *function = &module->functions.back();
  });
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute,
                            CUfunction) {
  return inContext(CUDA_ERROR_INVALID_VALUE, [&] {
    require(attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            "unexpected attribute");
    *value = 0;
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                            int value) {
  return inContext(CUDA_ERROR_INVALID_VALUE, [&] {
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            "unexpected attribute");
    require(value <= maxSharedBytes, "more shared memory than the GPU has");
    function->maxDynamicSharedBytes = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned gridX, unsigned gridY,
                        unsigned gridZ, unsigned blockX, unsigned blockY,
                        unsigned blockZ, unsigned sharedBytes, CUstream stream,
                        void **parameters, void **extra) {
  if (extra)
    return CUDA_ERROR_INVALID_VALUE;
  return launch(function,
                {{gridX, gridY, gridZ}, {blockX, blockY, blockZ}, sharedBytes},
                stream, parameters);
}

// Triton's launcher calls these two; see benchmarks/launch_cost.py.

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                          void **parameters, void **extra) {
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY,
                        config->gridDimZ, config->blockDimX, config->blockDimY,
                        config->blockDimZ, config->sharedMemBytes,
                        config->hStream, parameters, extra);
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute,
                               CUdeviceptr address) {
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_POINTER)
    return CUDA_ERROR_INVALID_VALUE;
  *static_cast<CUdeviceptr *>(value) = address;
  return CUDA_SUCCESS;
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned gridX,
                                   unsigned gridY, unsigned gridZ,
                                   unsigned blockX, unsigned blockY,
                                   unsigned blockZ, unsigned sharedBytes,
                                   CUstream stream, void **parameters) {
  LaunchShape shape = {{gridX, gridY, gridZ},
                       {blockX, blockY, blockZ},
                       sharedBytes,
                       /*isCooperative=*/true};
  if (uint64_t(gridX) * gridY * gridZ > croq::sim::countResidentBlocks(shape))
    return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  return launch(function, shape, stream, parameters);
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
    const cuuint64_t *extents, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave interleave,
    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
    CUtensorMapFloatOOBfill fill) {
  traceDetail("encode");
  if (isIdle)
    return checkContext();
  return inContext(CUDA_ERROR_INVALID_VALUE, [&] {
    require(reinterpret_cast<size_t>(map) % 64 == 0, "a misaligned tensor map");
    require(rank >= 1 && rank <= 5 &&
                std::count(steps, steps + rank, 1u) == rank &&
                interleave == CU_TENSOR_MAP_INTERLEAVE_NONE &&
                swizzle <= CU_TENSOR_MAP_SWIZZLE_128B &&
                fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            "a kind of tensor map that the simulator lacks");
    TensorMapDescription description = {};
    description.type = convertType(type);
    description.address = reinterpret_cast<DeviceAddress>(address);
    description.rank = rank;
    std::copy_n(extents, rank, description.extents.begin());
    std::copy_n(strides, rank - 1, description.strideBytes.begin());
    std::copy_n(box, rank, description.box.begin());
    description.swizzleBytes = swizzle ? 16 << swizzle : 0;
    simulator->encodeTensorMap(description,
                               *reinterpret_cast<CroqTensorMap *>(map));
  });
}

// NOLINTEND(readability-identifier-naming)
