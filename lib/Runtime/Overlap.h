//===- Overlap.h - Whether strided arrays share memory ----------*- C++ -*-===//

#ifndef CROQ_LIB_RUNTIME_OVERLAP_H
#define CROQ_LIB_RUNTIME_OVERLAP_H

#include "croq/Runtime/CAPI.h"

namespace croq::runtime {

/// The question is NP-complete, so the search has a limit, and `Undecided` says
/// that it was reached. It takes contrived strides to reach it.
enum class Overlap : uint8_t { No, Yes, Undecided };

/// Whether some byte belongs to an element of each. Both passed checkSpan.
Overlap findOverlap(const CroqSpan &a, const CroqSpan &b);

/// Whether two indices name one element.
Overlap findSelfOverlap(const CroqSpan &span);

} // namespace croq::runtime

#endif // CROQ_LIB_RUNTIME_OVERLAP_H
