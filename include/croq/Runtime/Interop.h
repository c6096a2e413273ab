//===- Interop.h - The C ABI for language bindings ----------------*- C -*-===//
//
// What a host needs to call compiled functions on another library's arrays.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_RUNTIME_INTEROP_H
#define CROQ_RUNTIME_INTEROP_H

#include "croq/Runtime/CAPI.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/// The GPU's number, or -1 for the simulator. croqCreateContext("gpu:N") opens
/// GPU number N.
int32_t croqGetDeviceOrdinal(const CroqContext *context);

void *croqGetStream(const CroqContext *context);

/// Whether the last error is a function's refusal of its arguments, rather than
/// a failure of the device or of a device check.
int32_t croqIsArgumentError(const CroqContext *context);

/// Gives device memory, aligned to 256 bytes, in the order of the context's
/// stream. `allocate` is told the type and shape of the dense array that will
/// live there, and returns null if it has no memory.
typedef struct CroqAllocator {
  void *(*allocate)(void *state, uint64_t bytes, const CroqSpan *span);
  void (*free)(void *state, void *address);
  void *state;
} CroqAllocator;

/// Has later calls take their scratch and their result from `allocator`, which
/// must outlive them. Null, as at first, is the driver's.
void croqSetAllocator(CroqContext *context, const CroqAllocator *allocator);

typedef struct CroqMirrorRequest {
  CroqSpan *span;
  int32_t copyBack;
} CroqMirrorRequest;

/// Lets the next call take host arrays for its `global` spans: points each span
/// at a device copy with the same strides, alignment and aliasing. That call
/// waits, copies back as asked, and returns any result on the host.
CroqStatus croqMirrorSpans(CroqContext *context,
                           const CroqMirrorRequest *requests, uint64_t count);

/// Lets the next call use the device array `span`, which it must get at this
/// address, in place of a copy of a host span. That call refuses it unless it
/// is laid out as the copy would be, and returns any result on the device.
void croqAdoptSpan(CroqContext *context, const char *name,
                   const CroqSpan *span);

/// Has later work on one stream wait for the work so far on another.
CroqStatus croqOrderStreams(CroqContext *context, void *earlier, void *later);

/// Whether the work on the context's stream goes into a graph.
int32_t croqIsCapturing(CroqContext *context);

/// A point in a GPU's stream. The simulator has none.
typedef struct CroqEvent CroqEvent;

/// Marks the end of the work so far on the context's stream.
CroqStatus croqRecordEvent(CroqContext *context, int32_t isTimed,
                           CroqEvent **event);
/// Also after a crash, which ends all work.
int32_t croqIsEventDone(CroqContext *context, CroqEvent *event);
/// Both events must be timed, and done.
CroqStatus croqGetElapsedTime(CroqContext *context, CroqEvent *start,
                              CroqEvent *end, double *seconds);
void croqDestroyEvent(CroqContext *context, CroqEvent *event);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif // CROQ_RUNTIME_INTEROP_H
