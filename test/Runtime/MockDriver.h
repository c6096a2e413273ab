//===- MockDriver.h - What the mock driver's files share --------*- C++ -*-===//

#ifndef CROQ_TEST_RUNTIME_MOCKDRIVER_H
#define CROQ_TEST_RUNTIME_MOCKDRIVER_H

#include <cstdlib>
#include <cuda.h>
#include <functional>

namespace mock {

inline int readSetting(const char *name, int fallback) {
  const char *text = std::getenv(name);
  return text ? std::atoi(text) : fallback;
}

inline const int traceLevel = readSetting("CROQ_MOCK_TRACE", 0);
inline const bool isTraced = traceLevel > 0;
/// The clock that events read.
inline uint64_t microseconds = 0;

void traceDetail(const char *action);
CUresult checkContext();

bool isCaptured(CUstream stream);
void addToGraph(CUstream stream, std::function<CUresult()> node);
/// Whether a call that no graph can hold is forbidden now.
bool isUnsafeCallForbidden();
CUresult spoilCapture(CUresult error = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);

} // namespace mock

#endif // CROQ_TEST_RUNTIME_MOCKDRIVER_H
