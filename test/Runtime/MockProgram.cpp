//===- MockProgram.cpp - What only the C++ of a .co file calls ------------===//
//
// The addresses of the simulator behind the mock are host addresses.
//
//===----------------------------------------------------------------------===//

#include "MockDriver.h"

#include <cstring>
#include <map>
#include <vector>

using namespace mock;

struct CUstream_st {};

/// The sizes of what cuMemAlloc gave.
static std::map<CUdeviceptr, size_t> deviceMemory;

static bool isOnDevice(CUdeviceptr address) {
  auto after = deviceMemory.upper_bound(address);
  return after != deviceMemory.begin() &&
         address - std::prev(after)->first < std::prev(after)->second;
}

static void *getPointer(CUdeviceptr address) {
  return reinterpret_cast<void *>(address);
}

// NOLINTBEGIN(readability-identifier-naming)

CUresult cuMemGetInfo(size_t *freeBytes, size_t *totalBytes) {
  *freeBytes = *totalBytes = size_t{1} << 30;
  return checkContext();
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  CUresult result = cuMemAllocAsync(address, bytes, nullptr);
  if (result == CUDA_SUCCESS)
    deviceMemory[*address] = bytes;
  return result;
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  if (flags != CU_MEM_ATTACH_GLOBAL)
    return CUDA_ERROR_INVALID_VALUE;
  void *memory = nullptr;
  CUresult result = cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
  *address = reinterpret_cast<CUdeviceptr>(memory);
  return result;
}

CUresult cuMemFree(CUdeviceptr address) {
  deviceMemory.erase(address);
  return cuMemFreeAsync(address, nullptr);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                       CUstream stream) {
  std::vector<char> data(bytes);
  if (!isOnDevice(from))
    std::memcpy(data.data(), getPointer(from), bytes);
  else if (CUresult result =
               cuMemcpyDtoHAsync(data.data(), from, bytes, stream))
    return result;
  if (isOnDevice(to))
    return cuMemcpyHtoDAsync(to, data.data(), bytes, stream);
  std::memcpy(getPointer(to), data.data(), bytes);
  return checkContext();
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes,
                         CUstream stream) {
  return cuMemcpyHtoDAsync(to, std::vector(bytes, byte).data(), bytes, stream);
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  *stream = new CUstream_st;
  return checkContext();
}

CUresult cuStreamDestroy(CUstream stream) {
  delete stream;
  return checkContext();
}

CUresult cuStreamQuery(CUstream) { return checkContext(); }

CUresult cuEventSynchronize(CUevent) { return cuStreamSynchronize(nullptr); }

// NOLINTEND(readability-identifier-naming)
