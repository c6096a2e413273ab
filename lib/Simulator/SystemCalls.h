//===- SystemCalls.h - Functions that the driver supplies -------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_SYSTEMCALLS_H
#define CROQ_LIB_SIMULATOR_SYSTEMCALLS_H

#include "Kernel.h"

namespace croq::sim {

/// The action of a call of `vprintf` or `__assertfail`, or an empty one for any
/// other name or signature. The symbols are the call's `.param` variables.
Action makeSystemCall(std::string_view name, const std::vector<Symbol> &results,
                      const std::vector<Symbol> &arguments);

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_SYSTEMCALLS_H
