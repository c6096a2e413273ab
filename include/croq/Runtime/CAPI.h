//===- CAPI.h - The runtime's C ABI -------------------------------*- C -*-===//
//
// What hosts call to run a compiled function, and what the compiled function
// calls in turn. Nothing here depends on LLVM.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_RUNTIME_CAPI_H
#define CROQ_RUNTIME_CAPI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum { CROQ_MAX_RANK = 8, CROQ_MAX_FAULT_VALUES = 4 };

typedef enum CroqStatus { CROQ_OK = 0, CROQ_ERROR = 1 } CroqStatus;

typedef enum CroqType {
  CROQ_BOOL,
  CROQ_S8,
  CROQ_U8,
  CROQ_S16,
  CROQ_U16,
  CROQ_S32,
  CROQ_U32,
  CROQ_S64,
  CROQ_U64,
  CROQ_F8_E4M3,
  CROQ_F8_E5M2,
  CROQ_F16,
  CROQ_BF16,
  CROQ_F32,
  CROQ_F64
} CroqType;

/// An array. `data` points at element (0, ..., 0); strides count elements and
/// may be zero or negative.
typedef struct CroqSpan {
  void *data;
  int32_t type; ///< A CroqType.
  int32_t rank;
  int64_t shape[CROQ_MAX_RANK];
  int64_t strides[CROQ_MAX_RANK];
} CroqSpan;

/// A device, a stream on it, and the last error. One thread uses it at a time.
typedef struct CroqContext CroqContext;

/// A compiled function. `arguments[i]` points at a CroqSpan or a scalar. If the
/// function has a result, one more pointer says where to put it.
typedef CroqStatus (*CroqEntry)(CroqContext *context, void **arguments);

/// The device code of one variant of a function's kernels.
typedef struct CroqImage {
  const char *arch; ///< Such as "sm_90a".
  const char *ptx;
  const void *cubin;
  uint64_t cubinSize;
  /// Optional. Called when the code that the device needs is null, to fill it
  /// in. Returns null, or an error message.
  const char *(*compile)(struct CroqImage *image, int32_t needsCubin);
  void *compileState;
  /// Starts as 0. The runtime writes a number that no other image ever gets,
  /// since an unloaded image's address may be used again.
  uint64_t id;
} CroqImage;

/// Stays at one address, unchanged, for as long as its image is used.
typedef struct CroqKernel {
  CroqImage *image;
  const char *name;
  /// The messages of the kernel's device checks: "file:line:col: error: " and a
  /// format as for croqFail. A kernel that has any takes two more parameters,
  /// which croqLaunch supplies: the address of a CroqFault (u64) and the number
  /// of its first message (u32).
  const char *const *messages;
  uint32_t messageCount;
  uint32_t parameterCount; ///< Without those two.
} CroqKernel;

/// Written by the first thread whose device check fails.
typedef struct CroqFault {
  uint32_t message; ///< 0, or first message number + index, set by atom.cas.
  uint32_t reserved;
  int64_t values[CROQ_MAX_FAULT_VALUES];
} CroqFault;

typedef struct CroqTensorMap {
  __attribute__((aligned(64))) uint64_t opaque[16];
} CroqTensorMap;

//===----------------------------------------------------------------------===//
// Called by compiled functions
//===----------------------------------------------------------------------===//
//
// `where` is "file:line:col", which starts the message of any error.

/// Starts a call. Fails if an earlier launch left a fault record.
CroqStatus croqBeginCall(CroqContext *context);

/// Ends a call, failed or not. On success it waits for the device and copies
/// back if anything was staged. Frees scratch, and the result after a failure.
CroqStatus croqEndCall(CroqContext *context, CroqStatus status);

/// Records "where: error: format", with each `{N}` replaced by `values[N]` and
/// `{{` by `{`. Returns CROQ_ERROR.
CroqStatus croqFail(CroqContext *context, const char *where, const char *format,
                    const int64_t *values);

/// Checks a parameter's element type, rank, extents (not negative) and the
/// natural alignment of its data.
CroqStatus croqCheckSpan(CroqContext *context, const char *where,
                         const char *name, const CroqSpan *span, int32_t type,
                         int32_t rank);

/// Fails if `written` shares an element with `other`, or, if `other` is null,
/// if two of its indices name one element.
CroqStatus croqCheckOverlap(CroqContext *context, const char *where,
                            const char *writtenName, const CroqSpan *written,
                            const char *otherName, const CroqSpan *other,
                            int32_t allowIdentical);

/// Gives `device` a dense copy of `host`, for the length of the call.
CroqStatus croqStage(CroqContext *context, const CroqSpan *host,
                     int32_t copyBack, CroqSpan *device);

/// Sets the data and dense strides of `span`, for the length of the call.
CroqStatus croqAllocateScratch(CroqContext *context, const char *where,
                               CroqSpan *span);

/// Hands the scratch span `device` to the caller as `result`: the device memory
/// itself, or if `onHost` a host copy that is complete when the call ends.
CroqStatus croqReturnSpan(CroqContext *context, const CroqSpan *device,
                          int32_t onHost, CroqSpan *result);

/// Ordered after the launches so far; complete on return.
CroqStatus croqCopyToHost(CroqContext *context, void *host, const void *device,
                          uint64_t bytes);
CroqStatus croqCopyToDevice(CroqContext *context, void *device,
                            const void *host, uint64_t bytes);

/// Describes the device span `span` to TMA. `box` has one extent for each
/// dimension, in the span's order; `swizzleBytes` is 0, 32, 64 or 128. A span
/// that breaks a tensor-map rule is refused with the rule named. The stride of
/// a dimension of extent 1 does not matter. An empty span is legal: loads give
/// zeros, and stores (`forStore`) have no effect.
CroqStatus croqEncodeTensorMap(CroqContext *context, const char *where,
                               const char *name, const CroqSpan *span,
                               const int64_t *box, int32_t swizzleBytes,
                               int32_t forStore, CroqTensorMap *map);

CroqStatus croqCountMultiprocessors(CroqContext *context, int64_t *count);

/// Enqueues a kernel; nothing if the grid or the block is empty.
/// `parameters[i]` points at the value of parameter i.
CroqStatus croqLaunch(CroqContext *context, const char *where,
                      const CroqKernel *kernel, const int64_t grid[3],
                      int64_t threads, int64_t sharedBytes, void **parameters);

enum {
  /// The kernel runs on `stream`, after the work on the context's stream, which
  /// then waits for it.
  CROQ_LAUNCH_ON_STREAM = 1,
  /// That wait is put off until the call does anything but another such launch.
  /// If it does nothing more and owns no memory, there is none.
  CROQ_LAUNCH_ASYNC = 2,
  /// All blocks run at once, or the launch fails.
  CROQ_LAUNCH_COOPERATIVE = 4
};

/// As croqLaunch, with any of the flags above.
CroqStatus croqLaunchWith(CroqContext *context, const char *where,
                          const CroqKernel *kernel, const int64_t grid[3],
                          int64_t threads, int64_t sharedBytes,
                          void **parameters, int32_t flags, void *stream);

//===----------------------------------------------------------------------===//
// Called by hosts
//===----------------------------------------------------------------------===//

/// `device` is "gpu", "sim", or "auto" for the GPU if there is one. The GPU is
/// that of the thread's current CUDA context, or else the first. The simulator
/// takes its seed from the variable CROQ_SIM_SEED. The context is made even
/// after a failure, to hold the error, and is then good for nothing else.
CroqStatus croqCreateContext(const char *device, CroqContext **context);
/// As croqCreateContext("sim"), with this seed.
CroqStatus croqCreateSeededSimulator(uint64_t seed, CroqContext **context);
void croqDestroyContext(CroqContext *context);

/// The last error, valid until the next call on the context.
const char *croqGetError(const CroqContext *context);

int32_t croqIsSimulator(const CroqContext *context);

/// The architecture to compile for: the GPU's, or "sm_90a" on the simulator.
const char *croqGetArch(const CroqContext *context);

/// Such as "NVIDIA H100 80GB HBM3", or "simulator".
const char *croqGetDeviceName(const CroqContext *context);

/// Fails, with the reason, if the device cannot run code compiled for `arch`.
CroqStatus croqCheckArch(CroqContext *context, const char *arch);

/// Sends later work to a CUstream of the GPU's primary context. Null, as at
/// first, is the default stream.
void croqSetStream(CroqContext *context, void *stream);

/// Waits for the stream, and fails if a kernel or a device check did.
CroqStatus croqSynchronize(CroqContext *context);

/// Counts, from zero, what each source line of later launches does. Fails on a
/// GPU.
CroqStatus croqStartProfile(CroqContext *context);
/// The counts so far as a table, valid until the next call on the context.
CroqStatus croqGetProfile(CroqContext *context, const char **table);

/// Both act in stream order. Zero bytes are at the null address.
CroqStatus croqAllocate(CroqContext *context, uint64_t bytes, void **device);
void croqFree(CroqContext *context, void *device);

/// Frees a result that a compiled function returned on the host.
void croqFreeHostResult(void *data);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif // CROQ_RUNTIME_CAPI_H
