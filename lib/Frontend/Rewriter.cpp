//===- Rewriter.cpp - The source, with other text for functions -----------===//

#include "Rewriter.h"
#include "CppScanner.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/SourceMgr.h"

#include <map>

using namespace mlir;
using namespace croq;
using namespace croq::frontend;

std::string frontend::quoteForCpp(StringRef text) {
  std::string result = "\"";
  llvm::raw_string_ostream os(result);
  for (char c : text) {
    if (c == '"' || c == '\\')
      os << '\\' << c;
    else if (llvm::isASCII(c) && !llvm::isPrint(c))
      os << llvm::format("\\%03o", c);
    else
      os << c;
  }
  return result + '"';
}

std::string frontend::writeLineMarker(Location loc) {
  // Or a long line with many calls would give text of quadratic size.
  constexpr unsigned kMaxColumn = 256;
  auto place = loc->findInstanceOf<FileLineColLoc>();
  return "\n#line " + std::to_string(place.getLine()) + " " +
         quoteForCpp(place.getFilename()) + "\n" +
         std::string(std::min(place.getColumn(), kMaxColumn) - 1, ' ');
}

std::string frontend::writeDefinitions(ArrayRef<std::string> defines) {
  std::string text;
  for (StringRef definition : defines) {
    auto [name, value] = definition.split('=');
    std::string line =
        ("#define " + name + " " + (definition.contains('=') ? value : "1"))
            .str();
    llvm::replace(line, '\n', ' ');
    // A final backslash must not take in the next line.
    text += line + " /**/\n";
  }
  return text;
}

static const char *getPosition(const Token &token) {
  return token.loc.position.getPointer();
}

namespace {
/// Replaces the source up to `end`.
struct Edit {
  const char *end;
  std::string text = {};
  /// The buffer that an `#include` read, or 0.
  unsigned included = 0;
  /// Whether the directives in the old text still apply.
  bool keepsDirectives = false;
};

class Rewriter {
public:
  Rewriter(llvm::SourceMgr &sourceMgr, Diagnostics &diags, RewriteAs mode)
      : sourceMgr(sourceMgr), diags(diags), mode(mode) {}

  LogicalResult editFunctions(ArrayRef<Token> tokens, FunctionWriter write);
  void editIncludes(ArrayRef<SMLoc> repeated);
  void writeFile(unsigned bufferId);

  std::string output;

private:
  StringRef getRest(const char *position) const;
  const char *getEnd(const Token &token);
  void forEachDirective(StringRef text,
                        function_ref<void(ArrayRef<Token>, StringRef)> visit);
  void markLine(const char *position);
  void writeDirectives(StringRef text);

  llvm::SourceMgr &sourceMgr;
  Diagnostics &diags;
  RewriteAs mode;
  /// By where they start. Each inclusion of a file has a buffer of its own.
  std::map<const char *, Edit> edits;
  /// The buffer that each `#include` read, by its operand; 0 if it was skipped.
  std::map<const char *, unsigned> includes;
};
} // namespace

/// The text from `position` to the end of its file.
StringRef Rewriter::getRest(const char *position) const {
  const llvm::MemoryBuffer *buffer = sourceMgr.getMemoryBuffer(
      sourceMgr.FindBufferContainingLoc(SMLoc::getFromPointer(position)));
  return buffer->getBuffer().drop_front(position - buffer->getBufferStart());
}

/// The end of a token in the source, or of the use of the macro that gave it.
const char *Rewriter::getEnd(const Token &token) {
  Lexer lexer(getRest(getPosition(token)), diags);
  const char *end = lexer.lex().text.end();
  if (!token.loc.expansion || !lexer.lex().is("("))
    return end;
  for (int depth = 1; depth > 0;) {
    Token next = lexer.lex();
    depth += next.is(Token::Kind::End) ? -depth : next.is("(") - next.is(")");
    end = next.text.end();
  }
  return end;
}

LogicalResult Rewriter::editFunctions(ArrayRef<Token> tokens,
                                      FunctionWriter write) {
  const Token *blockEnd = tokens.begin();
  for (const Token *next = tokens.begin(); next != tokens.end();) {
    if (next->is("__cok__") && mode == RewriteAs::Cpp) {
      if (next < blockEnd)
        return diags.error(next->loc) << "'__cok__' blocks do not nest";
      if (!next[1].is("{"))
        return diags.error(next->loc) << "expected '{' after '__cok__'";
      blockEnd = takeBracketed({next + 1, tokens.end()}).end();
      const char *end = getEnd(blockEnd[-1]);
      edits[end - 1] = {end, std::string(end - 1, end) + " CROQ_END_DEVICE"};
    }
    if (!next->is("__co__")) {
      ++next;
      continue;
    }

    // A macro may give more than the function, and all that it gives is
    // replaced.
    const char *begin = getPosition(*next), *end = getEnd(*next);
    auto isInside = [&](const Token &token) {
      return getPosition(token) >= begin && getPosition(token) < end;
    };
    while (next != tokens.begin() && isInside(next[-1]))
      --next;
    std::string text;
    while (next != tokens.end() && isInside(*next)) {
      if (!next->is("__co__")) {
        text += next++->text.str() + ' ';
        continue;
      }
      ArrayRef<Token> function = takeFunction({next, tokens.end()});
      if (getRest(getPosition(function.back())).end() != getRest(begin).end())
        return diags.error(next->loc)
               << "this function must end in the file that it starts in";
      text += write(function);
      end = std::max(end, getEnd(function.back()));
      next = function.end();
    }
    edits[begin] = {end, text, 0, /*keepsDirectives=*/true};
  }
  return success();
}

/// `visit` gets the tokens after the `#`, and the directive's text.
void Rewriter::forEachDirective(
    StringRef text, function_ref<void(ArrayRef<Token>, StringRef)> visit) {
  Lexer lexer(text, diags);
  for (Token token = lexer.lex(); !token.is(Token::Kind::End);) {
    SmallVector<Token, 32> line;
    do {
      line.push_back(token);
      token = lexer.lex();
    } while (!token.startsLine && !token.is(Token::Kind::End));
    const char *begin = line.front().text.begin();
    if (isDirective(line))
      visit(ArrayRef(line).drop_front(),
            StringRef(begin, line.back().text.end() - begin));
  }
}

void Rewriter::editIncludes(ArrayRef<SMLoc> repeated) {
  for (SMLoc operand : repeated)
    includes[operand.getPointer()] = 0;
  for (unsigned id = 1; id <= sourceMgr.getNumBuffers(); ++id)
    if (SMLoc operand = sourceMgr.getParentIncludeLoc(id); operand.isValid())
      includes[operand.getPointer()] = id;
}

void Rewriter::markLine(const char *position) {
  if (mode == RewriteAs::Cpp)
    output +=
        writeLineMarker(diags.getLocation({SMLoc::getFromPointer(position)}));
}

/// Writes the directives of a function's `text`. C++ gets its blank lines too,
/// since a `#line` after a directive might be in a branch that is skipped.
void Rewriter::writeDirectives(StringRef text) {
  auto skipTo = [&](const char *position) {
    StringRef skipped = text.take_front(position - text.begin());
    text = text.drop_front(skipped.size());
    if (mode == RewriteAs::Cpp)
      for (char c : skipped)
        output += c == '\n' ? c : ' ';
  };
  forEachDirective(text, [&](ArrayRef<Token> words, StringRef directive) {
    // The function has what it included, and any intrinsic pragmas.
    if (edits.contains(directive.begin()) || words[0].is("include") ||
        (words.size() > 1 && words[1].is("croq") && words[0].is("pragma")))
      return;
    skipTo(directive.begin());
    output += mode == RewriteAs::Cpp ? directive.str()
                                     : "\n" + directive.str() + "\n";
    text = text.drop_front(directive.size());
  });
  skipTo(text.end());
}

/// Whether `words` define a macro with parameters that uses `.co`'s `#`, which
/// C++ would refuse.
static bool isOnlyForCo(ArrayRef<Token> words) {
  if (words.size() < 3 || !words[0].is("define") || !words[2].is("(") ||
      words[1].text.end() != words[2].text.begin())
    return false;
  ArrayRef<Token> parameters = takeBracketed(words.drop_front(2));
  for (auto [position, word] : llvm::enumerate(words)) {
    StringRef next =
        position + 1 < words.size() ? words[position + 1].text : "";
    bool quotesParameter =
        word.is("#") && (next.starts_with("__VA_") ||
                         llvm::any_of(parameters, [&](const Token &parameter) {
                           return parameter.is(next) &&
                                  parameter.is(Token::Kind::Identifier);
                         }));
    if (word.text.starts_with("#") && !word.is("##") && !quotesParameter)
      return true;
  }
  return false;
}

void Rewriter::writeFile(unsigned bufferId) {
  StringRef text = sourceMgr.getMemoryBuffer(bufferId)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  forEachDirective(text, [&](ArrayRef<Token> words, StringRef directive) {
    auto found = includes.lower_bound(directive.begin());
    if (found != includes.end() && found->first < directive.end())
      edits[directive.begin()] = {directive.end(), "", found->second};
    else if (words.size() == 2 && words[0].is("pragma") && words[1].is("once"))
      edits[directive.begin()] = {directive.end()};
    else if (mode == RewriteAs::Cpp && isOnlyForCo(words))
      edits[directive.begin()] = {directive.end(),
                                  std::string(directive.count('\n'), '\n')};
  });

  markLine(text.begin());
  const char *position = text.begin();
  for (auto next = edits.lower_bound(position);
       next != edits.end() && next->first < text.end();
       next = edits.lower_bound(position)) {
    const auto &[begin, edit] = *next;
    output += std::string(position, begin) + edit.text;
    if (edit.included)
      writeFile(edit.included);
    if (edit.included || !edit.text.empty())
      markLine(edit.keepsDirectives ? begin : edit.end);
    if (edit.keepsDirectives)
      writeDirectives(StringRef(begin, edit.end - begin));
    position = edit.end;
  }
  output += std::string(position, text.end()) + "\n";
}

FailureOr<std::string> frontend::rewriteSource(llvm::SourceMgr &sourceMgr,
                                               const PreprocessedSource &source,
                                               Diagnostics &diags,
                                               RewriteAs mode,
                                               FunctionWriter writeFunction) {
  Rewriter rewriter(sourceMgr, diags, mode);
  if (failed(rewriter.editFunctions(source.tokens, writeFunction)))
    return failure();
  rewriter.editIncludes(source.repeatedIncludes);
  rewriter.writeFile(sourceMgr.getMainFileID());
  return std::move(rewriter.output);
}
