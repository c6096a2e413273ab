//===- DriverDeclarations.cpp - CudaDriver.h against NVIDIA's cuda.h ------===//
//
// This file compiles only if the runtime's declarations match NVIDIA's.
//
//===----------------------------------------------------------------------===//

#include "CudaDriver.h"
#include "croq/Runtime/CAPI.h"

#include <cuda.h>
#include <string_view>
#include <type_traits>

using namespace croq::runtime::cuda;

/// Enumerations may stand as integers, and pointers to structures as `void *`.
template <typename Ours, typename Theirs>
static constexpr bool matches() {
  if constexpr (std::is_void_v<Ours>)
    return std::is_void_v<Theirs> || std::is_class_v<Theirs>;
  else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
    return matches<std::remove_pointer_t<Ours>,
                   std::remove_pointer_t<Theirs>>();
  else if constexpr (std::is_enum_v<Theirs>)
    return std::is_integral_v<Ours> && sizeof(Ours) == sizeof(Theirs);
  else
    return std::is_same_v<Ours, Theirs>;
}

template <typename... Ours, typename... Theirs>
static constexpr bool haveOneSignature(Result (*)(Ours...),
                                       CUresult (*)(Theirs...)) {
  return (matches<Ours, Theirs>() && ...);
}

// cuda.h defines a function's name as a macro for its current symbol.
#define SPELL(symbol) #symbol
#define CHECK(name, suffix, ...)                                               \
  static_assert(std::string_view(SPELL(name)) == #name #suffix);               \
  static_assert(haveOneSignature(                                              \
      static_cast<Result (*)(__VA_ARGS__)>(nullptr), &::name));
CROQ_CUDA_FUNCTIONS(CHECK)
CROQ_CUDA_PROGRAM_FUNCTIONS(CHECK)
#undef cuEventElapsedTime
static_assert(haveOneSignature(decltype(Driver::cuEventElapsedTime)(),
                               &::cuEventElapsedTime_v2));

static_assert(sizeof(CroqTensorMap) == sizeof(CUtensorMap));
static_assert(computeCapabilityMajor ==
              CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
static_assert(computeCapabilityMinor ==
              CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
static_assert(maxSharedMemoryPerBlockOptin ==
              CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
static_assert(multiprocessorCount == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
static_assert(functionStaticSharedBytes == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
static_assert(functionMaxDynamicSharedBytes ==
              CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
static_assert(jitErrorLogBuffer == CU_JIT_ERROR_LOG_BUFFER);
static_assert(jitErrorLogBufferBytes == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
static_assert(memAttachGlobal == CU_MEM_ATTACH_GLOBAL);
static_assert(hostAllocDeviceMap == CU_MEMHOSTALLOC_DEVICEMAP);
static_assert(eventWithoutTiming == CU_EVENT_DISABLE_TIMING);
static_assert(captureModeRelaxed == CU_STREAM_CAPTURE_MODE_RELAXED);
static_assert(captureStatusNone == CU_STREAM_CAPTURE_STATUS_NONE);
static_assert(notReady == CUDA_ERROR_NOT_READY);
static_assert(tensorMapU8 == CU_TENSOR_MAP_DATA_TYPE_UINT8);
static_assert(tensorMapU16 == CU_TENSOR_MAP_DATA_TYPE_UINT16);
static_assert(tensorMapU32 == CU_TENSOR_MAP_DATA_TYPE_UINT32);
static_assert(tensorMapS32 == CU_TENSOR_MAP_DATA_TYPE_INT32);
static_assert(tensorMapU64 == CU_TENSOR_MAP_DATA_TYPE_UINT64);
static_assert(tensorMapS64 == CU_TENSOR_MAP_DATA_TYPE_INT64);
static_assert(tensorMapF16 == CU_TENSOR_MAP_DATA_TYPE_FLOAT16);
static_assert(tensorMapF32 == CU_TENSOR_MAP_DATA_TYPE_FLOAT32);
static_assert(tensorMapF64 == CU_TENSOR_MAP_DATA_TYPE_FLOAT64);
static_assert(tensorMapBF16 == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16);
static_assert(interleaveNone == CU_TENSOR_MAP_INTERLEAVE_NONE);
static_assert(swizzleNone == CU_TENSOR_MAP_SWIZZLE_NONE);
static_assert(swizzle32B == CU_TENSOR_MAP_SWIZZLE_32B);
static_assert(swizzle64B == CU_TENSOR_MAP_SWIZZLE_64B);
static_assert(swizzle128B == CU_TENSOR_MAP_SWIZZLE_128B);
static_assert(l2Promotion128B == CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
static_assert(fillWithZeros == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
