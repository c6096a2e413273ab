//===- Parse.h - From .co text to a syntax tree -----------------*- C++ -*-===//

#ifndef CROQ_FRONTEND_PARSE_H
#define CROQ_FRONTEND_PARSE_H

#include "croq/Frontend/AST.h"

namespace croq {
struct ImportOptions;
} // namespace croq

namespace croq::frontend {

/// Preprocesses and parses the main file of `sourceMgr` into `unit`, which
/// refers to the text in `sourceMgr`.
mlir::LogicalResult parse(llvm::SourceMgr &sourceMgr,
                          const ImportOptions &options, Diagnostics &diags,
                          ast::TranslationUnit &unit);

} // namespace croq::frontend

#endif // CROQ_FRONTEND_PARSE_H
