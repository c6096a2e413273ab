//===- Device.h - What the runtime needs from a device ----------*- C++ -*-===//

#ifndef CROQ_RUNTIME_DEVICE_H
#define CROQ_RUNTIME_DEVICE_H

#include "croq/Runtime/CAPI.h"

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace croq::runtime {

/// Thrown by devices. The C ABI catches it.
class DeviceError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

using DeviceAddress = uint64_t;
using KernelHandle = void *;
using Stream = void *;
using EventHandle = void *;

/// The arguments of cuTensorMapEncodeTiled: dimension 0 is the innermost.
struct TensorMapDescription {
  CroqType type;
  DeviceAddress address;
  uint32_t rank;
  std::array<uint64_t, 5> extents;
  std::array<uint64_t, 4> strideBytes; ///< Of dimensions 1 and up.
  std::array<uint32_t, 5> box;
  uint32_t swizzleBytes;
};

struct LaunchShape {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  uint32_t sharedBytes;
  bool isCooperative = false;
};

/// The defaults are the simulator's, which stands for a Hopper GPU.
struct DeviceProperties {
  std::string name = "simulator";
  uint32_t computeCapability = 90; ///< 10 * major + minor.
  uint32_t maxSharedBytes = 227 * 1024;
  bool isSimulator = true;
  /// Few, so that small problems make persistent blocks take several tiles.
  uint32_t multiprocessors = 4;
};

/// A GPU behind the CUDA driver, or the simulator.
class Device {
public:
  virtual ~Device() = default;

  virtual DeviceProperties getProperties() const { return {}; }
  virtual std::string getArch() const = 0;
  /// Whether loadKernel reads the image's cubin rather than its PTX.
  virtual bool needsCubin() const = 0;

  /// Aligned to 256 bytes. Both act in stream order.
  virtual DeviceAddress allocate(uint64_t bytes, Stream stream) = 0;
  virtual void free(DeviceAddress address, Stream stream) = 0;
  /// Zeroed memory that the host and kernels both reach at the returned
  /// address. It lives as long as the device.
  virtual void *allocateMapped(uint64_t bytes) = 0;

  /// Both are complete on return.
  virtual void copyToDevice(DeviceAddress to, const void *from, uint64_t bytes,
                            Stream stream) = 0;
  virtual void copyToHost(void *to, DeviceAddress from, uint64_t bytes,
                          Stream stream) = 0;

  virtual void encodeTensorMap(const TensorMapDescription &description,
                               CroqTensorMap &map) = 0;

  /// The handle lives as long as the device, and the image may not: tell images
  /// apart by their `id`.
  virtual KernelHandle loadKernel(const CroqImage &image, const char *name) = 0;
  virtual void launch(KernelHandle kernel, const LaunchShape &shape,
                      void **parameters, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  /// Has later work on `later` wait for the work so far on `earlier`, without
  /// blocking the host.
  virtual void orderStreams(Stream earlier, Stream later) {}

  virtual bool isCapturing(Stream stream) { return false; }

  /// As croqRecordEvent and the functions after it.
  virtual EventHandle recordEvent(Stream stream, bool isTimed) {
    throw DeviceError("only a GPU has events");
  }
  virtual bool isDone(EventHandle event) { return true; }
  virtual double getSeconds(EventHandle start, EventHandle end) { return 0; }
  virtual void destroyEvent(EventHandle event) {}

  /// As croqStartProfile and croqGetProfile.
  virtual void startProfile() {
    throw DeviceError("only the simulator can profile");
  }
  virtual std::string getProfile() const { return {}; }
};

} // namespace croq::runtime

#endif // CROQ_RUNTIME_DEVICE_H
