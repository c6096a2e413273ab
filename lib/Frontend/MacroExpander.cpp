//===- MacroExpander.cpp - Macro definitions and their expansion ----------===//

#include "MacroExpander.h"

#include "Limits.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/StringSaver.h"

using namespace mlir;
using namespace croq::frontend;

LogicalResult MacroExpander::parseParameters(Macro &macro,
                                             ArrayRef<Token> &rest) {
  macro.takesArguments = true;
  SourceLoc open = rest.consume_front().loc;
  if (!rest.empty() && rest.front().is(")")) {
    rest = rest.drop_front();
    return success();
  }
  while (rest.size() >= 2) {
    const Token &name = rest.consume_front();
    const Token &separator = rest.consume_front();
    macro.isVariadic = name.is("...");
    if (!macro.isVariadic && !name.is(Token::Kind::Identifier))
      return diags.error(name.loc) << "expected a macro parameter's name";
    if (!macro.parameters
             .try_emplace(macro.isVariadic ? "__VA_ARGS__" : name.text,
                          macro.parameters.size())
             .second)
      return diags.error(name.loc)
             << "duplicate macro parameter " << name.describe();
    if (separator.is(")"))
      return success();
    if (!separator.is(",") || macro.isVariadic)
      break;
  }
  return diags.error(open) << "expected ')' to close the macro's parameters";
}

void MacroExpander::define(ArrayRef<Token> line) {
  Macro &macro = definitions.emplace_back();
  macro.name = line.consume_front();
  bool hasParameters = !line.empty() && line.front().is("(") &&
                       line.front().text.begin() == macro.name.text.end();
  if (hasParameters && failed(parseParameters(macro, line)))
    return;
  if (!line.empty() && (line.front().is("##") || line.back().is("##"))) {
    diags.error(macro.name.loc) << "a macro cannot start or end with '##'";
    return;
  }
  macro.body = line;

  Macro *&entry = macros[macro.name.text];
  auto isSame = [](const Token &a, const Token &b) { return a.is(b.text); };
  if (entry && !llvm::equal(entry->body, macro.body, isSame))
    (diags.warning(macro.name.loc)
     << "macro " << macro.name.describe() << " redefined")
            .attachNote(diags.getLocation(entry->name.loc))
        << "previous definition is here";
  entry = &macro;
}

void MacroExpander::save(StringRef name) {
  saved[name].push_back(macros.lookup(name));
}

void MacroExpander::restore(StringRef name) {
  SmallVector<Macro *> &stack = saved[name];
  if (stack.empty())
    return;
  if (Macro *macro = stack.pop_back_val())
    macros[name] = macro;
  else
    undefine(name);
}

/// The tokens still to be scanned: replacements, stacked on the original input.
/// A macro is disabled until its replacement has been read to the end.
class MacroExpander::Rescanner {
public:
  Rescanner(MacroExpander &expander, ArrayRef<Token> input)
      : expander(expander), input(input) {}
  Rescanner(const Rescanner &) = delete;
  Rescanner &operator=(const Rescanner &) = delete;
  ~Rescanner() {
    while (!replacements.empty())
      pop();
  }

  void push(Macro &macro, std::vector<Token> tokens) {
    macro.isExpanding = true;
    ++expander.depth;
    replacements.push_back({&macro, std::move(tokens)});
  }

  /// The next token, or null at the end.
  const Token *peek() {
    for (; !replacements.empty(); pop()) {
      Replacement &top = replacements.back();
      if (top.next < top.tokens.size())
        return &top.tokens[top.next];
    }
    return input.empty() ? nullptr : &input.front();
  }

  Token take() {
    Token token = *peek();
    if (replacements.empty())
      input = input.drop_front();
    else
      ++replacements.back().next;
    return token;
  }

private:
  struct Replacement {
    Macro *macro;
    std::vector<Token> tokens;
    size_t next = 0;
  };

  void pop() {
    replacements.back().macro->isExpanding = false;
    --expander.depth;
    replacements.pop_back();
  }

  MacroExpander &expander;
  ArrayRef<Token> input;
  std::vector<Replacement> replacements;
};

LogicalResult MacroExpander::charge(ArrayRef<Token> tokens, SourceLoc loc) {
  for (const Token &token : tokens)
    bytesHandled += token.text.size() + 1;
  if (bytesHandled <= kMaxMacroBytes)
    return success();
  return diags.error(loc) << "macros expand to more than "
                          << (kMaxMacroBytes >> 20) << " MiB of text";
}

LogicalResult MacroExpander::collectArguments(const Macro &macro,
                                              const Token &use,
                                              Rescanner &input,
                                              Arguments &arguments) {
  size_t expected = macro.parameters.size();
  input.take();
  arguments.emplace_back();
  for (unsigned nesting = 0;;) {
    if (!input.peek())
      return diags.error(use.loc) << "the arguments of macro " << use.describe()
                                  << " have no closing ')'";
    Token token = input.take();
    if (failed(charge(token, use.loc)))
      return failure();
    if (nesting == 0 && token.is(")"))
      break;
    nesting += token.is("(") - token.is(")");
    bool takesRest = macro.isVariadic && arguments.size() == expected;
    if (nesting == 0 && token.is(",") && !takesRest)
      arguments.emplace_back();
    else
      arguments.back().push_back(token);
  }
  if (expected == 0 && arguments.size() == 1 && arguments.front().empty())
    arguments.clear();
  if (macro.isVariadic && arguments.size() + 1 == expected)
    arguments.emplace_back();
  if (arguments.size() == expected)
    return success();
  return diags.error(use.loc,
                     "macro " + use.describe() + " takes " + Twine(expected) +
                         " argument(s), but got " + Twine(arguments.size()),
                     macro.name.loc, "the macro is defined here");
}

Token MacroExpander::instantiate(const Macro &macro, const Token &use,
                                 Token token) {
  token.loc = {use.loc.position,
               new (allocator) MacroExpansion{
                   macro.name.text, token.loc.position, use.loc.expansion}};
  return token;
}

LogicalResult MacroExpander::paste(Token &left, const Token &right) {
  StringRef text = llvm::StringSaver(allocator).save(left.text + right.text);
  Token pasted = text.starts_with("/*") ? Token() : Lexer(text, diags).lex();
  if (!pasted.is(text))
    return diags.error(left.loc) << "pasting " << left.describe() << " and "
                                 << right.describe() << " gives no valid token";
  pasted.loc = left.loc;
  left = pasted;
  return charge(left, left.loc);
}

/// Keeps or drops what each `__VA_OPT__(...)` in a macro's body holds.
static SmallVector<Token, 16> resolveOptions(ArrayRef<Token> body,
                                             bool isVariadic, bool keeps) {
  SmallVector<Token, 16> result;
  for (unsigned nesting = 0; !body.empty();) {
    const Token &token = body.consume_front();
    if (isVariadic && nesting == 0 && token.is("__VA_OPT__") && !body.empty() &&
        body.front().is("(")) {
      body = body.drop_front();
      nesting = 1;
      continue;
    }
    bool isOptional = nesting > 0;
    if (isOptional)
      nesting += token.is("(") - token.is(")");
    if (!isOptional || (keeps && nesting > 0))
      result.push_back(token);
  }
  return result;
}

/// `__LINE__`, `__FILE__` or `__COUNTER__` at `use`; any other token as it is.
Token MacroExpander::expandBuiltin(Token use) {
  if (!isBuiltin(use.text))
    return use;
  auto place = dyn_cast<FileLineColLoc>(diags.getLocation(use.loc));
  std::string text;
  llvm::raw_string_ostream os(text);
  if (use.is("__FILE__"))
    (os << '"').write_escaped(place ? place.getFilename().strref() : "") << '"';
  else
    os << (use.is("__COUNTER__") ? counter++ : place ? place.getLine() : 0);
  use.kind = use.is("__FILE__") ? Token::Kind::String : Token::Kind::Number;
  use.text = llvm::StringSaver(allocator).save(text);
  return use;
}

LogicalResult MacroExpander::substitute(const Macro &macro, const Token &use,
                                        const Arguments &arguments,
                                        std::vector<Token> &result) {
  if (failed(charge(macro.body, use.loc)))
    return failure();
  SmallVector<Token, 16> body =
      resolveOptions(macro.body, macro.isVariadic,
                     macro.isVariadic && !arguments.back().empty());
  // Where the operand to the left of a `##` starts; it may be empty.
  size_t operandStart = 0;
  for (auto [i, token] : llvm::enumerate(body)) {
    if (token.is("##"))
      continue;
    bool followsPaste = i > 0 && body[i - 1].is("##");
    bool precedesPaste = i + 1 < body.size() && body[i + 1].is("##");
    size_t start = result.size();
    auto parameter = macro.parameters.find(token.text);
    if (parameter == macro.parameters.end()) {
      result.push_back(instantiate(macro, use, token));
    } else {
      ArrayRef<Token> argument = arguments[parameter->second];
      llvm::SaveAndRestore nested(depth, depth + 1);
      if (failed(charge(argument, use.loc)))
        return failure();
      if (followsPaste || precedesPaste)
        llvm::append_range(result, argument);
      else if (failed(expand(argument, result)) ||
               failed(charge(ArrayRef(result).drop_front(start), use.loc)))
        return failure();
    }

    if (!followsPaste) {
      operandStart = start;
    } else if (token.is("__VA_ARGS__") && operandStart < start &&
               result[start - 1].is(",")) {
      // GNU's `, ## __VA_ARGS__` drops the comma before an empty list.
      if (start == result.size())
        result.pop_back();
    } else if (operandStart < start && start < result.size()) {
      if (failed(paste(result[start - 1], result[start])))
        return failure();
      result.erase(result.begin() + static_cast<ptrdiff_t>(start));
    }
  }
  return success();
}

LogicalResult MacroExpander::expand(ArrayRef<Token> tokens,
                                    std::vector<Token> &output) {
  Rescanner input(*this, tokens);
  while (input.peek()) {
    Token token = input.take();
    Macro *macro =
        token.is(Token::Kind::Identifier) ? macros.lookup(token.text) : nullptr;
    token.neverExpands |= macro && macro->isExpanding;
    if (!macro || token.neverExpands ||
        (macro->takesArguments && !(input.peek() && input.peek()->is("(")))) {
      output.push_back(expandBuiltin(token));
      continue;
    }
    if (depth >= kMaxMacroDepth)
      return diags.error(token.loc)
             << "macros nest more than " << kMaxMacroDepth << " deep";
    Arguments arguments;
    if (macro->takesArguments &&
        failed(collectArguments(*macro, token, input, arguments)))
      return failure();
    std::vector<Token> replacement;
    if (failed(substitute(*macro, token, arguments, replacement)))
      return failure();
    input.push(*macro, std::move(replacement));
  }
  return success();
}
