//===- SideOutputs.h - What `croq build` writes besides OUT -----*- C++ -*-===//

#ifndef CROQ_TOOLS_SIDEOUTPUTS_H
#define CROQ_TOOLS_SIDEOUTPUTS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SourceMgr.h"

namespace croq {

/// The header beside `output`; empty if that is no file. Fails if the place is
/// taken by a file that `croq build` did not write.
llvm::Expected<std::string> getDefaultHeaderPath(llvm::StringRef output);

/// The files that were included, each once.
std::vector<std::string> getIncludedFiles(const llvm::SourceMgr &sources);

/// Prints a rule for Make or Ninja.
void printDepfile(llvm::StringRef output, llvm::ArrayRef<std::string> inputs,
                  llvm::raw_ostream &os);

} // namespace croq

#endif // CROQ_TOOLS_SIDEOUTPUTS_H
