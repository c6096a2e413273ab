//===- MockStreams.cpp - The mock driver's events and graphs --------------===//
//
// An event is done once the host has waited, and each block takes a
// microsecond. During a capture, launches go into the graph, and what the
// driver forbids then fails and spoils the capture.
//
//===----------------------------------------------------------------------===//

#include "MockDriver.h"

#include <cstdio>
#include <optional>
#include <set>
#include <utility>
#include <vector>

using namespace mock;

struct CUevent_st {
  bool isTimed;
  CUstream stream = nullptr;
  bool isCaptured = false;
  uint64_t time = 0, waits = 0;
};

struct CUgraph_st {
  std::vector<std::function<CUresult()>> nodes;
};

namespace {
struct Capture {
  CUstream origin;
  /// The origin and the streams that have waited for its events; and those of
  /// them with work that the origin has not waited for.
  std::set<CUstream> streams, unjoined;
  CUgraph_st graph;
  bool isSpoilt = false;
};
} // namespace

static std::optional<Capture> capture;
static thread_local CUstreamCaptureMode captureMode =
    CU_STREAM_CAPTURE_MODE_GLOBAL;
static uint64_t hostWaits = 0;

bool mock::isCaptured(CUstream stream) {
  return capture && capture->streams.contains(stream);
}

void mock::addToGraph(CUstream stream, std::function<CUresult()> node) {
  capture->unjoined.insert(stream);
  capture->graph.nodes.push_back(std::move(node));
}

bool mock::isUnsafeCallForbidden() {
  return capture && captureMode != CU_STREAM_CAPTURE_MODE_RELAXED;
}

CUresult mock::spoilCapture(CUresult error) {
  capture->isSpoilt = true;
  return error;
}

// NOLINTBEGIN(readability-identifier-naming)

CUresult cuCtxSynchronize() {
  return capture ? spoilCapture() : checkContext();
}

CUresult cuStreamSynchronize(CUstream stream) {
  traceDetail("wait");
  if (isCaptured(stream) || isUnsafeCallForbidden())
    return spoilCapture();
  ++hostWaits;
  return checkContext();
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  if (!stream || capture)
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  capture = {stream, {stream}, {}, {}};
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream, CUgraph *graph) {
  Capture ended = *std::exchange(capture, {});
  ended.unjoined.erase(ended.origin);
  if (ended.isSpoilt)
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  if (!ended.unjoined.empty())
    return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  *graph = new CUgraph_st(ended.graph);
  return CUDA_SUCCESS;
}

/// A graph serves as its own executable form.
CUresult cuGraphLaunch(CUgraphExec graph, CUstream) {
  for (const auto &node : reinterpret_cast<CUgraph>(graph)->nodes)
    if (CUresult result = node())
      return result;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  *status = isCaptured(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                               : CU_STREAM_CAPTURE_STATUS_NONE;
  return checkContext();
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  std::swap(*mode, captureMode);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  *event = new CUevent_st{!(flags & CU_EVENT_DISABLE_TIMING)};
  return checkContext();
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return checkContext();
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  *event = {event->isTimed, stream, isCaptured(stream), microseconds,
            hostWaits};
  return checkContext();
}

CUresult cuEventQuery(CUevent event) {
  if (capture && (event->isCaptured || isUnsafeCallForbidden()))
    return spoilCapture();
  return event->waits == hostWaits ? CUDA_ERROR_NOT_READY : checkContext();
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start,
                                       CUevent end) {
  if (!start->isTimed || !end->isTimed)
    return CUDA_ERROR_INVALID_HANDLE;
  *milliseconds = static_cast<float>(end->time - start->time) / 1000;
  return cuEventQuery(end);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  if (isTraced)
    std::fprintf(stderr, "mock: stream %zu follows stream %zu\n",
                 reinterpret_cast<size_t>(stream),
                 reinterpret_cast<size_t>(event->stream));
  if (isCaptured(stream) && !event->isCaptured)
    return spoilCapture(CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  if (capture && event->isCaptured)
    capture->streams.insert(stream);
  if (capture && stream == capture->origin)
    capture->unjoined.erase(event->stream);
  return checkContext();
}

// NOLINTEND(readability-identifier-naming)
