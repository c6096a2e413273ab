//===- Arguments.h - The arguments of `croq run` ----------------*- C++ -*-===//

#ifndef CROQ_TOOLS_ARGUMENTS_H
#define CROQ_TOOLS_ARGUMENTS_H

#include "croq/Tools/Array.h"

namespace croq {

/// The command line's words, unparsed.
struct ArgumentOptions {
  /// NAME=FILE.npy or NAME=VALUE.
  std::vector<std::string> values;
  /// SYMBOL=EXTENT.
  std::vector<std::string> dimensions;
  uint64_t seed = 0;
};

struct Assignment {
  llvm::StringRef name;
  llvm::StringRef value;
};

/// Splits the NAME=VALUE words given to `flag`. Each name must be one of
/// `names`, and may come once.
llvm::Expected<std::vector<Assignment>>
parseAssignments(llvm::StringRef flag, llvm::ArrayRef<std::string> words,
                 llvm::ArrayRef<llvm::StringRef> names);

/// Makes one array for each parameter. Those that come from no file are sized
/// by those that do and by the dimensions. Whether the files agree with each
/// other is for the function's own checks to say.
llvm::Expected<std::vector<Array>>
makeArguments(const Signature &function, const ArgumentOptions &options);

} // namespace croq

#endif // CROQ_TOOLS_ARGUMENTS_H
