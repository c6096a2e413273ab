//===- Parser.cpp - From PTX text to syntax -------------------------------===//

#include "Floats.h"
#include "Lexer.h"
#include "Syntax.h"

#include <charconv>
#include <utility>

namespace croq::sim::syntax {

uint64_t Expression::getBitsAs(Type type) const {
  if (form == Integer)
    return value;
  Kind written = form == Single ? Kind::F32 : Kind::F64;
  if (!type.isFloat() || type.kind == written)
    return value;
  return encodeFloat(type.kind, decodeFloat(written, value));
}

std::string Statement::getOpcode() const {
  std::string opcode(name);
  for (std::string_view modifier : modifiers)
    opcode.append(".").append(modifier);
  return opcode;
}

namespace {

constexpr unsigned maxNesting = 256;
constexpr uint64_t maxVariableBytes = uint64_t(1) << 40;

template <typename T, typename... Base>
bool parseWhole(std::string_view text, T &value, Base... base) {
  const char *end = text.data() + text.size();
  auto result = std::from_chars(text.data(), end, value, base...);
  return result.ec == std::errc() && result.ptr == end;
}

std::optional<Expression> parseLiteral(std::string_view text) {
  Expression literal;
  if (text.find('.') != std::string_view::npos) {
    double value = 0;
    if (!parseWhole(text, value))
      return std::nullopt;
    literal.form = Expression::Double;
    literal.value = toBits(value);
    return literal;
  }
  if (text.ends_with('U'))
    text.remove_suffix(1);
  int base = text[0] == '0' ? 8 : 10;
  char prefix = text.size() > 2 && text[0] == '0' ? char(text[1] | 0x20) : '0';
  if (prefix == 'x' || prefix == 'b' || prefix == 'f' || prefix == 'd') {
    base = prefix == 'b' ? 2 : 16;
    text.remove_prefix(2);
  }
  if (prefix == 'f' || prefix == 'd')
    literal.form = prefix == 'f' ? Expression::Single : Expression::Double;
  if (!parseWhole(text, literal.value, base))
    return std::nullopt;
  return literal;
}

/// LLVM writes each byte outside ASCII as three octal digits.
std::string unescape(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = text[i];
    if (byte == '\\' && parseWhole(text.substr(i + 1, 3), byte, 8))
      i += 3;
    else if (byte == '\\')
      byte = text[++i];
    result += char(byte);
  }
  return result;
}

class Parser {
public:
  explicit Parser(std::string_view text) : lexer(text), token(lexer.next()) {}

  Module parseModule() {
    parseHeader();
    while (token.form != Token::End)
      parseTopLevel();
    return std::move(module);
  }

private:
  Token take() { return std::exchange(token, lexer.next()); }

  bool accept(std::string_view text) {
    if (token.text != text)
      return false;
    take();
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (token.form == Token::End)
      reject(token.line, "expected ", what, ", found the end of the text");
    reject(token.line, "expected ", what, ", found '", token.text, "'");
  }

  void expect(std::string_view text) {
    if (!accept(text))
      expected(concat("'", text, "'"));
  }

  std::string_view expect(Token::Form form, std::string_view what) {
    if (token.form != form)
      expected(what);
    return take().text;
  }

  void skipPast(std::string_view text) {
    while (token.form != Token::End && token.text != text)
      take();
    expect(text);
  }

  Expression parseNumber() {
    bool negative = accept("-");
    std::optional<Expression> literal;
    if (token.form == Token::Number)
      literal = parseLiteral(token.text);
    if (!literal)
      expected("a number");
    take();
    if (negative && literal->form == Expression::Integer)
      literal->value = -literal->value;
    else if (negative)
      literal->value ^= uint64_t(1)
                        << (literal->form == Expression::Single ? 31 : 63);
    return *literal;
  }

  uint64_t parseInteger(uint64_t limit = UINT32_MAX) {
    uint32_t line = token.line;
    Expression number = parseNumber();
    if (number.form != Expression::Integer || number.value > limit)
      reject(line, "expected an integer of at most ", limit);
    return number.value;
  }

  void parseHeader() {
    expect(".version");
    expect(Token::Number, "a version");
    expect(".target");
    std::string_view target = token.text;
    module.isArchSpecific = target.ends_with('a');
    target.remove_suffix(module.isArchSpecific);
    if (!target.starts_with("sm_") ||
        !parseWhole(target.substr(3), module.arch) || module.arch < 80 ||
        module.arch > 90)
      expected("a target from sm_80 to sm_90a");
    take();
    while (accept(","))
      expect(Token::Name, "a target option");
    expect(".address_size");
    expect("64");
  }

  void parseTopLevel() {
    if (accept(".file"))
      return parseFile();
    if (accept(".section"))
      return skipPast("}");
    if (accept(".pragma"))
      return skipPast(";");
    while (accept(".visible") || accept(".extern") || accept(".weak") ||
           accept(".common"))
      ;
    if (token.text == ".entry" || token.text == ".func")
      return parseFunction();
    for (Variable &variable : parseDeclaration())
      module.variables.push_back(std::move(variable));
  }

  void parseFile() {
    std::string &path = module.files[parseInteger()];
    // A directory may come before the name.
    do {
      std::string_view quoted = expect(Token::String, "a file name");
      std::string part = unescape(quoted.substr(1, quoted.size() - 2));
      path = path.empty() || part.starts_with('/') ? part : path + "/" + part;
    } while (token.form == Token::String);
    while (accept(","))
      parseNumber();
  }

  /// Parses what comes before a variable's name.
  Variable parseVariableType() {
    Variable variable;
    variable.line = token.line;
    if (!accept(".reg")) {
      if (token.form == Token::Directive)
        variable.space = parseSpace(token.text.substr(1));
      if (!variable.space)
        expected("a declaration");
      take();
    }
    std::optional<Type> type;
    uint64_t width = 1;
    bool describesPointee = false;
    while (token.form == Token::Directive) {
      std::string_view name = take().text.substr(1);
      if (name == "align") {
        uint64_t alignment = parseInteger();
        if (!std::has_single_bit(alignment))
          reject(variable.line, "an alignment must be a power of two");
        if (!describesPointee)
          variable.alignment = alignment;
      } else if (variable.space && (name == "v2" || name == "v4")) {
        width = name[1] - '0';
      } else if (name == "ptr" || (describesPointee && parseSpace(name))) {
        describesPointee = true;
      } else if (!(type = parseType(name))) {
        reject(variable.line, "unsupported type '.", name, "'");
      }
    }
    if (!type || (variable.space && type->kind == Kind::Pred))
      expected("a type");
    variable.type = *type;
    variable.bytes = type->getBytes() * width;
    variable.alignment = std::max(variable.alignment, variable.bytes);
    return variable;
  }

  Variable parseDeclarator(Variable variable) {
    variable.name = expect(Token::Name, "a name");
    if (!variable.space) {
      if (accept("<")) {
        variable.rangeSize = parseInteger();
        expect(">");
      }
      return variable;
    }
    while (accept("[")) {
      if (token.text == "]")
        variable.isUnsized = true;
      else
        variable.bytes *= parseInteger(maxVariableBytes /
                                       std::max<uint64_t>(variable.bytes, 1));
      expect("]");
    }
    if (accept("="))
      flatten(parseExpression(0), variable.initializer);
    if (variable.isUnsized)
      variable.bytes = variable.initializer.size() * variable.type.getBytes();
    if (variable.initializer.size() * variable.type.getBytes() > variable.bytes)
      reject(variable.line, "too many initial values");
    return variable;
  }

  static void flatten(Expression value, std::vector<Expression> &values) {
    if (value.form != Expression::Vector)
      return values.push_back(std::move(value));
    for (Expression &element : value.elements)
      flatten(std::move(element), values);
  }

  std::vector<Variable> parseDeclaration() {
    Variable common = parseVariableType();
    std::vector<Variable> variables;
    do
      variables.push_back(parseDeclarator(common));
    while (accept(","));
    expect(";");
    return variables;
  }

  std::vector<Variable> parseParameters() {
    std::vector<Variable> parameters;
    if (!accept("(") || accept(")"))
      return parameters;
    do
      parameters.push_back(parseDeclarator(parseVariableType()));
    while (accept(","));
    expect(")");
    return parameters;
  }

  Extents parseExtents() {
    Extents extents = {1, 1, 1};
    unsigned count = 0;
    do
      extents[count++] = parseInteger(UINT16_MAX);
    while (count < extents.size() && accept(","));
    return extents;
  }

  void parseAttribute(LaunchBounds &bounds) {
    if (accept(".reqntid"))
      bounds.requiredThreads = parseExtents();
    else if (accept(".maxntid"))
      bounds.maxThreads = parseExtents();
    else if (accept(".minnctapersm"))
      bounds.minBlocks = std::max<uint32_t>(parseInteger(), 1);
    else if (accept(".maxnreg"))
      bounds.maxRegisters = parseInteger();
    else if (accept(".reqnctapercluster"))
      bounds.requiredCluster = parseExtents();
    else if (accept(".explicitcluster"))
      bounds.needsCluster = true;
    else if (accept(".maxclusterrank"))
      parseInteger();
    else if (accept(".pragma"))
      skipPast(";");
    else if (!accept(".noreturn"))
      expected("a function's body");
  }

  void parseFunction() {
    Function function;
    uint32_t line = token.line;
    function.isKernel = take().text == ".entry";
    if (!function.isKernel)
      function.results = parseParameters();
    std::string_view name = expect(Token::Name, "a function's name");
    function.parameters = parseParameters();
    while (token.text != "{" && token.text != ";")
      parseAttribute(function.bounds);
    if (accept(";"))
      return;
    source = {};
    parseScope(function.body, 0);
    if (!module.functions.emplace(name, std::move(function)).second)
      reject(line, "'", name, "' is defined twice");
  }

  Statement startStatement(Statement::Form form) const {
    Statement statement;
    statement.form = form;
    statement.line = token.line;
    statement.source = source;
    return statement;
  }

  void checkNesting(unsigned depth) const {
    if (depth > maxNesting)
      reject(token.line, "nesting is deeper than ", maxNesting);
  }

  void parseScope(std::vector<Statement> &body, unsigned depth) {
    checkNesting(depth);
    size_t opening = body.size();
    body.push_back(startStatement(Statement::OpenScope));
    expect("{");
    while (!accept("}")) {
      if (token.text == "{") {
        parseScope(body, depth + 1);
      } else if (token.form == Token::Directive) {
        parseDirective(body);
      } else {
        body.push_back(parseStatement());
        if (body.back().form == Statement::Label)
          body[opening].operands.emplace_back().name = body.back().name;
      }
    }
    body.push_back(startStatement(Statement::CloseScope));
  }

  void parseDirective(std::vector<Statement> &body) {
    if (accept(".pragma"))
      return skipPast(";");
    if (accept(".loc")) {
      source = parseLocation();
      if (accept(",")) {
        skipPast("inlined_at");
        parseLocation();
      }
      return;
    }
    for (Variable &variable : parseDeclaration()) {
      body.push_back(startStatement(Statement::Declaration));
      body.back().variable = std::move(variable);
    }
  }

  SourceLocation parseLocation() {
    return {uint32_t(parseInteger()), uint32_t(parseInteger()),
            uint32_t(parseInteger())};
  }

  Statement parseStatement() {
    Statement statement = startStatement(Statement::Instruction);
    if (accept("@"))
      statement.guard = parseName();
    statement.name = expect(Token::Name, "an instruction");
    if (!statement.guard && accept(":")) {
      if (token.text == ".callprototype" || token.text == ".calltargets")
        reject(token.line, "indirect calls are not supported");
      statement.form = accept(".branchtargets") ? Statement::BranchTargets
                                                : Statement::Label;
      if (statement.form == Statement::Label)
        return statement;
    }
    while (token.form == Token::Directive)
      statement.modifiers.push_back(take().text.substr(1));
    statement.operands = parseExpressions(";", 0);
    return statement;
  }

  std::vector<Expression> parseExpressions(std::string_view closer,
                                           unsigned depth) {
    std::vector<Expression> expressions;
    if (accept(closer))
      return expressions;
    do
      expressions.push_back(parseExpression(depth));
    while (accept(","));
    expect(closer);
    return expressions;
  }

  Expression parseName() {
    Expression result;
    result.form = Expression::Name;
    result.isNegated = accept("!");
    result.name = expect(Token::Name, "an operand");
    if (result.name == "generic" && accept("(")) {
      result.isGeneric = true;
      result.name = expect(Token::Name, "a variable");
      expect(")");
    }
    // A component, as in %tid.x, is part of the name.
    if (token.form == Token::Directive &&
        token.text.data() == result.name.data() + result.name.size())
      result.name = {result.name.data(),
                     result.name.size() + take().text.size()};
    return result;
  }

  Expression parseGroup(Expression::Form form, std::string_view closer,
                        unsigned depth) {
    checkNesting(depth);
    Expression group;
    group.form = form;
    group.elements = parseExpressions(closer, depth + 1);
    return group;
  }

  Expression parseExpression(unsigned depth) {
    if (accept("{"))
      return parseGroup(Expression::Vector, "}", depth);
    if (accept("["))
      return parseGroup(Expression::Address, "]", depth);
    if (accept("("))
      return parseGroup(Expression::List, ")", depth);
    Expression result = token.form == Token::Number || token.text == "-"
                            ? parseNumber()
                            : parseName();
    while (accept("+") || token.text == "-")
      result.value += parseInteger(UINT64_MAX);
    if (!accept("|"))
      return result;
    Expression pair;
    pair.form = Expression::Pair;
    pair.elements = {result, parseName()};
    return pair;
  }

  Lexer lexer;
  Token token;
  Module module;
  SourceLocation source;
};

} // namespace

Module parse(std::string_view text) { return Parser(text).parseModule(); }

} // namespace croq::sim::syntax
