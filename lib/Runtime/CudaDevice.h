//===- CudaDevice.h - A GPU behind the CUDA driver --------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_CUDADEVICE_H
#define CROQ_LIB_RUNTIME_CUDADEVICE_H

#include "croq/Runtime/Device.h"

#include <memory>
#include <optional>

namespace croq::runtime {

/// With no `ordinal`, opens the GPU of the thread's current CUDA context, or
/// else the first GPU. Throws if there is none that is recent enough.
std::unique_ptr<Device> openCudaDevice(std::optional<int> ordinal = {});

/// -1 for a device that is no GPU.
int getCudaOrdinal(const Device &device);

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_CUDADEVICE_H
