//===- Parse.h - From .co text to a syntax tree -----------------*- C++ -*-===//

#ifndef CROQ_FRONTEND_PARSE_H
#define CROQ_FRONTEND_PARSE_H

#include "croq/Frontend/AST.h"

namespace croq::frontend {

struct PreprocessedSource;

/// `unit` will refer to the text that the tokens of `source` do.
mlir::LogicalResult parse(const PreprocessedSource &source, Diagnostics &diags,
                          ast::TranslationUnit &unit);

} // namespace croq::frontend

#endif // CROQ_FRONTEND_PARSE_H
