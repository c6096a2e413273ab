//===- DLPack.h - The part of DLPack's ABI in use ---------------*- C++ -*-===//
//
// Declared here, from version 1.3, so that the module builds on a host with no
// network.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_PYTHON_RUNTIMEMODULE_DLPACK_H
#define CROQ_PYTHON_RUNTIMEMODULE_DLPACK_H

#include "croq/Runtime/CAPI.h"

#include <array>
#include <cstdint>

namespace croq::python::dlpack {

inline constexpr uint32_t majorVersion = 1;
inline constexpr int32_t cpu = 1, cuda = 2, cudaHost = 3, cudaManaged = 13;
inline constexpr uint64_t readOnlyFlag = 1, copiedFlag = 2;

struct DataType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes = 1;

  bool operator==(const DataType &) const = default;
};

/// Indexed by CroqType.
inline constexpr std::array<DataType, CROQ_F64 + 1> dataTypes = {{
    {6, 8},
    {0, 8},
    {1, 8},
    {0, 16},
    {1, 16},
    {0, 32},
    {1, 32},
    {0, 64},
    {1, 64},
    {10, 8},
    {12, 8},
    {2, 16},
    {4, 16},
    {2, 32},
    {2, 64},
}};

struct Tensor {
  void *data;
  int32_t deviceType;
  int32_t deviceId;
  int32_t rank;
  DataType type;
  int64_t *shape;
  int64_t *strides; ///< Null for row-major order.
  uint64_t byteOffset;
};

/// In a capsule named "dltensor".
struct ManagedTensor {
  Tensor tensor;
  void *manager;
  void (*deleter)(ManagedTensor *);
};

/// In a capsule named "dltensor_versioned".
struct VersionedTensor {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(VersionedTensor *);
  uint64_t flags;
  Tensor tensor;
};

/// In the capsule `__dlpack_c_exchange_api__` of an array's class. A function
/// that fails returns -1 and sets a Python exception.
struct ExchangeApi {
  uint32_t major, minor;
  const ExchangeApi *previous;
  void *allocate, *toManaged, *fromManaged;
  /// May be null.
  int (*describe)(void *array, Tensor *tensor);
  int (*getCurrentStream)(int32_t deviceType, int32_t deviceId, void **stream);
};

} // namespace croq::python::dlpack

#endif // CROQ_PYTHON_RUNTIMEMODULE_DLPACK_H
