//===- Schedule.h - What a block's threads and engines do, in order *- C++
//-*-===//

#ifndef CROQ_LIB_EXPLAIN_SCHEDULE_H
#define CROQ_LIB_EXPLAIN_SCHEDULE_H

#include "Subject.h"

namespace croq::report {

/// Time counts steps: a transfer, a multiplication and a run of other
/// statements take one each.
struct Bar {
  enum Kind { Work, Wait, Fill, Use, Drain };

  Kind kind;
  int64_t start, end;
  /// Which of a buffer's imports it concerns, counted from 0; or -1.
  int64_t number;
  std::string label;
  Place place;
};

struct Lane {
  std::string name;
  std::vector<Bar> bars = {};
};

/// The first `steps` of the first block: a lane for each role and for its
/// tensor cores, then one for each slot that asynchronous work touches. Empty
/// if there is no such work.
std::vector<Lane> findSchedule(tileflow::LaunchOp planned, const Sizes &sizes,
                               int64_t steps);

} // namespace croq::report

#endif // CROQ_LIB_EXPLAIN_SCHEDULE_H
