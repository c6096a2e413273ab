//===- CppSource.cpp - The C++ of a .co file ------------------------------===//
//
// Each `__co__` function becomes a C++ function with Croqtile's signature,
// whose body calls the compiled entry. The CROQ_ macros are croq_prelude.h's.
//
//===----------------------------------------------------------------------===//

#include "CppSource.h"
#include "CppScanner.h"
#include "Rewriter.h"
#include "croq/Dialect/TileFlow/IR/KernelOps.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
using namespace croq::tileflow;

std::string frontend::getCppType(Type type) {
  if (type.isIndex())
    return "int";
  return type.isInteger(1) ? "bool" : "::choreo::" + describe(type);
}

static std::string getHostType(Type type, bool isUnsigned, bool isResult) {
  if (auto span = dyn_cast<SpanTypeInterface>(type))
    return llvm::formatv(isResult ? "::choreo::spanned_data<{0}, {1}>"
                                  : "const ::choreo::spanned_view<{0}, {1}> &",
                         getCppType(span.getElementType()), span.getRank());
  if (isUnsigned)
    return getCppType(IntegerType::get(type.getContext(),
                                       type.getIntOrFloatBitWidth(),
                                       IntegerType::Unsigned));
  return type.isInteger(8) ? "char" : getCppType(type);
}

static std::string writeFunction(const CppInterface &interface) {
  func::FuncOp function = interface.function;
  StringRef isUnsigned = TileFlowDialect::kUnsignedAttr;
  SmallVector<std::string> parameters;
  std::string arguments;
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes())) {
    std::string name = " croq_" + std::to_string(position);
    bool isStream = interface.syntax->parameters[position].type.kind ==
                    ast::TypeSpec::Kind::Stream;
    bool hasNoSign = function.getArgAttr(position, isUnsigned) != nullptr;
    parameters.push_back((isStream ? "::choreo::stream_t"
                                   : getHostType(type, hasNoSign, false)) +
                         name);
    arguments += "," + name;
  }
  std::string result =
      function.getNumResults() == 0
          ? "void"
          : getHostType(function.getResultTypes()[0],
                        function.getResultAttr(0, isUnsigned) != nullptr, true);

  bool waits = true;
  function.walk([&](LaunchOptionsOp launch) { waits &= !launch.getAsync(); });

  std::string text;
  if (!interface.deviceFunctions.empty())
    text = "\n#ifdef __CUDA_ARCH__" + interface.deviceFunctions + "\n#endif";
  // One line, so that C++ has the function where the source names it.
  StringRef name = function.getName();
  std::string marker = writeLineMarker(function.getLoc());
  return text + marker + "CROQ_ENTRY(" + name.str() + ") " + result + marker +
         llvm::formatv("{0}({1}) CROQ_BODY({0}, ({2}), {3}{4})", name,
                       llvm::join(parameters, ", "), result, waits, arguments)
             .str();
}

/// The directories of the files that were read come last, for any `#include`
/// that only the C++ compiler reaches.
static std::vector<std::string> getIncludeDirs(llvm::SourceMgr &sourceMgr,
                                               const ImportOptions &options) {
  SetVector<StringRef> directories(options.includeDirs.begin(),
                                   options.includeDirs.end());
  for (unsigned id = 1; id <= sourceMgr.getNumBuffers(); ++id) {
    StringRef directory = llvm::sys::path::parent_path(
        sourceMgr.getMemoryBuffer(id)->getBufferIdentifier());
    if (id == 1 || sourceMgr.getParentIncludeLoc(id).isValid())
      directories.insert(directory.empty() ? "." : directory);
  }
  return {directories.begin(), directories.end()};
}

FailureOr<CppSource> frontend::writeCpp(llvm::SourceMgr &sourceMgr,
                                        const PreprocessedSource &source,
                                        const ImportOptions &options,
                                        Diagnostics &diags,
                                        ArrayRef<CppInterface> interfaces) {
  FailureOr<std::string> text = rewriteSource(
      sourceMgr, source, diags, RewriteAs::Cpp, [&](ArrayRef<Token>) {
        return writeFunction(interfaces.consume_front());
      });
  if (failed(text))
    return failure();
  std::string start;
  for (StringRef header : getImpliedHeaders(source.tokens))
    start += ("#include <" + header + ">\n").str();
  return CppSource{start + writeDefinitions(options.defines) + *text,
                   getIncludeDirs(sourceMgr, options),
                   declaresMain(source.tokens)};
}

//===----------------------------------------------------------------------===//
// Preprocessed text
//===----------------------------------------------------------------------===//

/// The tokens on the lines that they came from, as the source spaced them.
static std::string writeTokens(ArrayRef<Token> tokens,
                               ArrayRef<Intrinsic> intrinsics,
                               const Token *firstOfFile) {
  std::string text;
  int depth = 0;
  for (const Token &token : tokens) {
    depth -= token.is("}");
    bool startsLine = token.startsLine && &token != tokens.begin();
    for (const Intrinsic &intrinsic : intrinsics) {
      if (firstOfFile + intrinsic.position != &token || text.empty())
        continue;
      text += "\n#pragma croq intrinsic prefix " + intrinsic.prefix;
      startsLine = true;
    }
    if (startsLine)
      text += "\n" + std::string(2 * std::clamp(depth, 0, 16), ' ');
    else if (!text.empty() && (&token)[-1].text.end() != token.text.begin() &&
             !llvm::is_contained({"(", "["}, (&token)[-1].text) &&
             !llvm::is_contained({")", "]", ",", ";"}, token.text))
      text += ' ';
    text += token.text;
    depth += token.is("{");
  }
  return text;
}

FailureOr<std::string> croq::preprocessCo(llvm::SourceMgr &sourceMgr,
                                          MLIRContext *context,
                                          const ImportOptions &options) {
  Diagnostics diags(sourceMgr, context);
  llvm::BumpPtrAllocator allocator;
  FailureOr<PreprocessedSource> source =
      preprocess(sourceMgr, options, diags, allocator);
  if (failed(source))
    return failure();
  FailureOr<std::string> text = rewriteSource(
      sourceMgr, *source, diags, RewriteAs::Co, [&](ArrayRef<Token> tokens) {
        return writeTokens(tokens, source->intrinsics, source->tokens.data());
      });
  if (failed(text))
    return failure();
  return writeDefinitions(options.defines) + *text;
}
