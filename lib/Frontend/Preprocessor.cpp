//===- Preprocessor.cpp - Directives and includes -------------------------===//

#include "Preprocessor.h"

#include "Condition.h"
#include "Limits.h"
#include "MacroExpander.h"
#include "croq/Frontend/Import.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

namespace {
/// An open `#if`.
struct Conditional {
  SourceLoc loc;
  bool isActive = false;
  /// Whether no later branch may become active.
  bool isDecided = false;
  bool sawElse = false;
};

struct File {
  bool isActive() const {
    return conditionals.empty() || conditionals.back().isActive;
  }

  StringRef name;
  SmallVector<Conditional> conditionals;
};

/// A directive's name and the rest of its line.
struct Directive {
  const Token &name;
  ArrayRef<Token> operands;
};

/// Errors after which the text is still known are only reported; a failure
/// result stops preprocessing.
class Preprocessor {
public:
  Preprocessor(llvm::SourceMgr &sourceMgr, const ImportOptions &options,
               Diagnostics &diags, llvm::BumpPtrAllocator &allocator)
      : sourceMgr(sourceMgr), options(options), diags(diags),
        macros(diags, allocator) {}

  FailureOr<PreprocessedSource> run();

private:
  void predefine(StringRef definition);
  LogicalResult processFile(unsigned bufferId, SourceLoc includeLoc);
  LogicalResult processDirective(File &file, Directive directive);
  LogicalResult processConditional(File &file, Directive directive);
  FailureOr<bool> evaluate(const File &file, Directive directive);
  LogicalResult processInclude(const File &file, Directive directive);
  std::optional<std::string> findInclude(const File &file, StringRef name);
  LogicalResult processLine(Directive directive);
  bool hasInclude(const File &file, ArrayRef<Token> &rest);
  void processPragma(const File &file, Directive directive);
  void processCroqPragma(Directive directive);
  LogicalResult checkMacroName(Directive directive);

  llvm::SourceMgr &sourceMgr;
  const ImportOptions &options;
  Diagnostics &diags;
  MacroExpander macros;
  PreprocessedSource result;
  llvm::DenseSet<fs::UniqueID> includedOnce;
  unsigned includeDepth = 0;
  unsigned includeCount = 0;
  size_t sourceBytes = 0;
};
} // namespace

static constexpr StringRef kConditionals[] = {
    "if", "ifdef", "ifndef", "elif", "elifdef", "elifndef", "else", "endif"};
static constexpr StringRef kCommands[] = {
    "define", "undef", "include", "error", "warning", "pragma", "line"};

bool frontend::isDirective(ArrayRef<Token> line) {
  return line.size() >= 2 && line[0].is("#") &&
         (llvm::is_contained(kConditionals, line[1].text) ||
          llvm::is_contained(kCommands, line[1].text));
}

/// The source text from the first of `tokens` to the last.
static StringRef getSpelling(ArrayRef<Token> tokens) {
  if (tokens.empty())
    return "";
  const char *begin = tokens.front().text.begin();
  return {begin, static_cast<size_t>(tokens.back().text.end() - begin)};
}

LogicalResult Preprocessor::checkMacroName(Directive directive) {
  if (!directive.operands.empty() &&
      directive.operands.front().is(Token::Kind::Identifier))
    return success();
  return diags.error(directive.name.loc) << "expected a macro's name";
}

/// Takes `("file")` from `rest`. The C++ compiler's headers are not searched.
bool Preprocessor::hasInclude(const File &file, ArrayRef<Token> &rest) {
  StringRef name = rest[1].text.trim('"');
  rest = rest.drop_front(3);
  return name == "choreo.h" || findInclude(file, name);
}

FailureOr<bool> Preprocessor::evaluate(const File &file, Directive directive) {
  StringRef name = directive.name.text;
  if (name == "else")
    return true;
  if (name.ends_with("def")) {
    if (failed(checkMacroName(directive)))
      return failure();
    return macros.isDefined(directive.operands.front().text) !=
           name.ends_with("ndef");
  }

  std::vector<Token> resolved;
  for (ArrayRef<Token> rest = directive.operands; !rest.empty();) {
    Token token = rest.consume_front();
    if (token.is("defined")) {
      bool isParenthesised =
          rest.size() >= 3 && rest[0].is("(") && rest[2].is(")");
      rest = rest.drop_front(isParenthesised);
      if (failed(checkMacroName({token, rest})))
        return failure();
      token.kind = Token::Kind::Number;
      token.text = macros.isDefined(rest.front().text) ? "1" : "0";
      rest = rest.drop_front(1 + isParenthesised);
    }
    if (token.is("__has_include") && rest.size() >= 3 && rest[0].is("(") &&
        rest[1].is(Token::Kind::String) && rest[2].is(")")) {
      token.kind = Token::Kind::Number;
      token.text = hasInclude(file, rest) ? "1" : "0";
    }
    resolved.push_back(token);
  }
  std::vector<Token> expanded;
  if (failed(macros.expand(resolved, expanded)))
    return failure();
  return evaluateCondition(directive.name, expanded, diags);
}

LogicalResult Preprocessor::processConditional(File &file,
                                               Directive directive) {
  const Token &name = directive.name;
  if (name.text.starts_with("if"))
    file.conditionals.push_back(
        {name.loc, /*isActive=*/false, /*isDecided=*/!file.isActive()});
  if (file.conditionals.empty())
    return diags.error(name.loc) << "'#" << name.text << "' without '#if'";
  if (name.is("endif")) {
    file.conditionals.pop_back();
    return success();
  }

  Conditional &conditional = file.conditionals.back();
  if (conditional.sawElse)
    return diags.error(name.loc, "'#" + name.text + "' after '#else'",
                       conditional.loc, "the conditional starts here");
  conditional.sawElse = name.is("else");
  conditional.isActive = false;
  if (conditional.isDecided)
    return success();
  FailureOr<bool> holds = evaluate(file, directive);
  conditional.isActive = conditional.isDecided = holds.value_or(false);
  return holds;
}

std::optional<std::string> Preprocessor::findInclude(const File &file,
                                                     StringRef name) {
  SmallVector<StringRef> directories{path::parent_path(file.name)};
  llvm::append_range(directories, options.includeDirs);
  for (StringRef directory : directories) {
    SmallString<128> candidate(path::is_absolute(name) ? "" : directory);
    path::append(candidate, name);
    if (fs::is_regular_file(candidate))
      return candidate.str().str();
  }
  return std::nullopt;
}

LogicalResult Preprocessor::processInclude(const File &file,
                                           Directive directive) {
  // System headers are the C++ compiler's.
  if (!directive.operands.empty() && directive.operands.front().is("<"))
    return success();
  std::vector<Token> operands;
  if (failed(macros.expand(directive.operands, operands)))
    return failure();
  if (operands.size() != 1 || !operands.front().is(Token::Kind::String))
    return diags.error(directive.name.loc)
           << "expected \"file\" or <file> after '#include'";
  SourceLoc loc = operands.front().loc;
  StringRef name = operands.front().text.trim('"');
  if (name == "choreo.h")
    return success();

  std::optional<std::string> found = findInclude(file, name);
  if (!found &&
      llvm::is_contained({".h", ".hpp", ".cuh"}, path::extension(name))) {
    diags.warning(loc) << "cannot find '" << name
                       << "'; '__co__' functions will not see its macros";
    return success();
  }
  if (!found)
    return diags.error(loc)
           << "cannot find '" << name << "'; name its directory with -I";
  fs::file_status status;
  if (!fs::status(*found, status) &&
      includedOnce.contains(status.getUniqueID())) {
    result.repeatedIncludes.push_back(loc.position);
    return success();
  }
  if (includeDepth >= kMaxIncludeDepth)
    return diags.error(loc)
           << "includes nest more than " << kMaxIncludeDepth << " deep";
  if (++includeCount > kMaxIncludes)
    return diags.error(loc) << "more than " << kMaxIncludes << " includes";

  auto buffer = llvm::MemoryBuffer::getFile(*found);
  if (!buffer)
    return diags.error(loc)
           << "cannot read '" << *found << "': " << buffer.getError().message();
  llvm::SaveAndRestore nested(includeDepth, includeDepth + 1);
  return processFile(
      sourceMgr.AddNewSourceBuffer(std::move(*buffer), loc.position), loc);
}

void Preprocessor::processCroqPragma(Directive directive) {
  ArrayRef<Token> words = directive.operands;
  if (words.size() < 4 || !words[1].is("intrinsic") ||
      !(words[2].is("prefix") || words[2].is("namespace"))) {
    diags.error(words[0].loc) << "expected 'intrinsic prefix NAME' or "
                                 "'intrinsic namespace NAME' after 'croq'";
    return;
  }
  std::string prefix = getSpelling(words.drop_front(3)).str();
  if (words[2].is("namespace"))
    prefix += "::";
  if (StringRef(prefix).starts_with("croq::"))
    diags.error(words[3].loc) << "the namespace 'croq' is reserved";
  if (result.intrinsics.size() == kMaxIntrinsics)
    diags.error(words[0].loc)
        << "more than " << kMaxIntrinsics << " intrinsic pragmas";
  result.intrinsics.push_back({std::move(prefix), result.tokens.size()});
}

void Preprocessor::processPragma(const File &file, Directive directive) {
  ArrayRef<Token> words = directive.operands;
  if (words.empty())
    return;
  bool namesMacro = words.size() == 4 && words[2].is(Token::Kind::String);
  fs::UniqueID id{};
  if (words[0].is("croq"))
    processCroqPragma(directive);
  else if (words[0].is("once") && !fs::getUniqueID(file.name, id))
    includedOnce.insert(id);
  else if (words[0].is("push_macro") && namesMacro)
    macros.save(decodeString(words[2].text));
  else if (words[0].is("pop_macro") && namesMacro)
    macros.restore(decodeString(words[2].text));
}

LogicalResult Preprocessor::processLine(Directive directive) {
  std::vector<Token> operands;
  if (failed(macros.expand(directive.operands, operands)))
    return failure();
  int32_t line = 0;
  if (operands.empty() || operands.size() > 2 ||
      operands[0].text.getAsInteger(10, line) || line < 1 ||
      (operands.size() == 2 && !operands[1].is(Token::Kind::String)))
    return diags.error(directive.name.loc)
           << "expected a line number, and perhaps \"file\", after '#line'";
  diags.renumber({directive.operands.back().loc.position}, line,
                 operands.size() == 2 ? decodeString(operands[1].text) : "");
  return success();
}

LogicalResult Preprocessor::processDirective(File &file, Directive directive) {
  const Token &name = directive.name;
  if (llvm::is_contained(kConditionals, name.text))
    return processConditional(file, directive);
  if (!file.isActive())
    return success();
  if (name.is("include"))
    return processInclude(file, directive);
  if (name.is("line"))
    return processLine(directive);
  if (name.is("define") && succeeded(checkMacroName(directive)))
    macros.define(directive.operands);
  else if (name.is("undef") && succeeded(checkMacroName(directive)))
    macros.undefine(directive.operands.front().text);
  else if (name.is("error"))
    diags.error(name.loc) << "#error " << getSpelling(directive.operands);
  else if (name.is("warning"))
    diags.warning(name.loc) << "#warning " << getSpelling(directive.operands);
  else if (name.is("pragma"))
    processPragma(file, directive);
  return success();
}

LogicalResult Preprocessor::processFile(unsigned bufferId,
                                        SourceLoc includeLoc) {
  const llvm::MemoryBuffer *buffer = sourceMgr.getMemoryBuffer(bufferId);
  File file{buffer->getBufferIdentifier(), {}};
  StringRef text = buffer->getBuffer();
  sourceBytes += text.size();
  if (sourceBytes > kMaxSourceBytes)
    return diags.error(includeLoc)
           << "the source is larger than " << (kMaxSourceBytes >> 20) << " MiB";
  if (size_t zero = text.find('\0'); zero != StringRef::npos)
    return diags.error({SMLoc::getFromPointer(text.data() + zero)})
           << "found a NUL byte; the source must be UTF-8 text";

  // The text between two directives is expanded as a whole, since a macro's
  // arguments may span lines.
  std::vector<Token> pending;
  Lexer lexer(text, diags);
  for (Token token = lexer.lex(); !token.is(Token::Kind::End);) {
    SmallVector<Token, 32> line;
    do {
      line.push_back(token);
      token = lexer.lex();
    } while (!token.startsLine && !token.is(Token::Kind::End));

    if (!isDirective(line)) {
      if (file.isActive())
        llvm::append_range(pending, line);
      continue;
    }
    if (failed(macros.expand(std::exchange(pending, {}), result.tokens)) ||
        failed(processDirective(file, {line[1], ArrayRef(line).drop_front(2)})))
      return failure();
  }
  if (!file.conditionals.empty())
    return diags.error({SMLoc::getFromPointer(text.rtrim().end())},
                       "expected '#endif' before the end of the file",
                       file.conditionals.back().loc,
                       "the conditional starts here");
  return macros.expand(pending, result.tokens);
}

void Preprocessor::predefine(StringRef definition) {
  auto [name, value] = definition.split('=');
  unsigned bufferId = sourceMgr.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(
          (name + " " + (definition.contains('=') ? value : "1")).str(),
          "<command line>"),
      SMLoc());
  Lexer lexer(sourceMgr.getMemoryBuffer(bufferId)->getBuffer(), diags);
  SmallVector<Token> line;
  do
    line.push_back(lexer.lex());
  while (!line.back().is(Token::Kind::End));
  if (line.front().is(Token::Kind::Identifier) &&
      line.front().is(name.split('(').first))
    macros.define(ArrayRef(line).drop_back());
  else
    diags.error(line.front().loc)
        << "expected NAME or NAME=VALUE as a definition, found '" << definition
        << "'";
}

FailureOr<PreprocessedSource> Preprocessor::run() {
  for (StringRef definition : options.defines)
    predefine(definition);
  unsigned mainId = sourceMgr.getMainFileID();
  StringRef text = sourceMgr.getMemoryBuffer(mainId)->getBuffer();
  if (failed(processFile(mainId, {SMLoc::getFromPointer(text.begin())})) ||
      diags.hadError())
    return failure();
  result.tokens.emplace_back().loc = {
      SMLoc::getFromPointer(text.rtrim().end())};
  return std::move(result);
}

FailureOr<PreprocessedSource>
croq::frontend::preprocess(llvm::SourceMgr &sourceMgr,
                           const ImportOptions &options, Diagnostics &diags,
                           llvm::BumpPtrAllocator &allocator) {
  return Preprocessor(sourceMgr, options, diags, allocator).run();
}
