//===- CppScanner.h - What the tokens of the C++ show -----------*- C++ -*-===//
//
// The front end does not parse C++. Whatever it reads off the tokens here, the
// C++ compiler checks later.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_LIB_FRONTEND_CPPSCANNER_H
#define CROQ_LIB_FRONTEND_CPPSCANNER_H

#include "Lexer.h"
#include "croq/Frontend/AST.h"

namespace croq::frontend {

/// The tokens up to the bracket that closes the first, or else all of them.
llvm::ArrayRef<Token> takeBracketed(llvm::ArrayRef<Token> tokens);

/// The `__co__` function that `tokens` start with.
llvm::ArrayRef<Token> takeFunction(llvm::ArrayRef<Token> tokens);

/// The functions that the C++ declares, by their unqualified names.
llvm::StringMap<ast::CppFunction>
scanCppFunctions(llvm::ArrayRef<Token> tokens);

bool declaresMain(llvm::ArrayRef<Token> tokens);

/// Croqtile's header includes much of the standard library, and its programs
/// count on that. These are the slow headers that the tokens seem to use.
llvm::SmallVector<llvm::StringRef>
getImpliedHeaders(llvm::ArrayRef<Token> tokens);

} // namespace croq::frontend

#endif // CROQ_LIB_FRONTEND_CPPSCANNER_H
