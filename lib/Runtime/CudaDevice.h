//===- CudaDevice.h - A GPU behind the CUDA driver --------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_CUDADEVICE_H
#define CROQ_LIB_RUNTIME_CUDADEVICE_H

#include "croq/Runtime/Device.h"

#include <memory>

namespace croq::runtime {

/// Opens the GPU of the thread's current CUDA context, or else the first GPU.
/// Throws if there is none that is recent enough.
std::unique_ptr<Device> openCudaDevice();

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_CUDADEVICE_H
