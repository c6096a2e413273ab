//===- ImportFlags.h - The flags of the preprocessor ------------*- C++ -*-===//

#ifndef LIB_TOOLS_IMPORTFLAGS_H
#define LIB_TOOLS_IMPORTFLAGS_H

#include "croq/Frontend/Import.h"
#include "llvm/Support/CommandLine.h"

namespace croq {

struct ImportFlags {
  explicit ImportFlags(llvm::cl::OptionCategory &category)
      : defines("D", llvm::cl::Prefix, llvm::cl::value_desc("NAME=VALUE"),
                llvm::cl::desc("Define a macro"), llvm::cl::cat(category),
                llvm::cl::sub(llvm::cl::SubCommand::getAll())),
        includeDirs("I", llvm::cl::Prefix, llvm::cl::value_desc("DIR"),
                    llvm::cl::desc("Search a directory for included files"),
                    llvm::cl::cat(category),
                    llvm::cl::sub(llvm::cl::SubCommand::getAll())) {}

  ImportOptions get() const {
    return {{defines.begin(), defines.end()},
            {includeDirs.begin(), includeDirs.end()}};
  }

  llvm::cl::list<std::string> defines;
  llvm::cl::list<std::string> includeDirs;
};

} // namespace croq

#endif // LIB_TOOLS_IMPORTFLAGS_H
