//===- CroqtileCommand.h - Command lines written for Croqtile ---*- C++ -*-===//

#ifndef LIB_TOOLS_CROQTILECOMMAND_H
#define LIB_TOOLS_CROQTILECOMMAND_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace croq {

struct TranslatedCommand {
  /// For `croq`, from its command on.
  std::vector<std::string> arguments;
  /// With `-gs`, where a script goes once the command has succeeded, and that
  /// script.
  std::string scriptPath, script;
};

/// Whether `arguments` name a `.co` file, but no command of `croq`.
bool isCroqtileCommand(llvm::ArrayRef<const char *> arguments);

/// `program` is the path of `croq`.
llvm::Expected<TranslatedCommand>
translateCroqtileCommand(llvm::StringRef program,
                         llvm::ArrayRef<const char *> arguments);

} // namespace croq

#endif // LIB_TOOLS_CROQTILECOMMAND_H
