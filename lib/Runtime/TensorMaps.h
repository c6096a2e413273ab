//===- TensorMaps.h - Describing spans to TMA -------------------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_TENSORMAPS_H
#define CROQ_LIB_RUNTIME_TENSORMAPS_H

#include "Queue.h"

#include <unordered_map>

namespace croq::runtime {

/// Checks the tensor-map rules, so that an error can name the one that a span
/// breaks where the driver would only say "invalid argument".
class TensorMapEncoder {
public:
  explicit TensorMapEncoder(const Queue &queue) : queue(queue) {}
  TensorMapEncoder(const TensorMapEncoder &) = delete;
  ~TensorMapEncoder();

  /// As croqEncodeTensorMap.
  void encode(const char *name, const CroqSpan &span, const int64_t *box,
              int32_t swizzleBytes, bool forStore, CroqTensorMap &map);

private:
  struct Hash {
    size_t operator()(const TensorMapDescription &description) const noexcept;
  };
  struct Equal {
    bool operator()(const TensorMapDescription &a,
                    const TensorMapDescription &b) const;
  };

  CroqSpan getStandIn(CroqSpan empty, bool forStore);
  void encodeOnce(const TensorMapDescription &description, CroqTensorMap &map);

  const Queue &queue;
  /// A map depends on its description alone, so none ever goes stale.
  std::unordered_map<TensorMapDescription, CroqTensorMap, Hash, Equal> cache;
  char *standIns = nullptr;
};

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_TENSORMAPS_H
