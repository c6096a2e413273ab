//===- CppScanner.cpp - What the tokens of the C++ show -------------------===//

#include "CppScanner.h"
#include "Parser.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace croq;
using namespace croq::frontend;

/// Bounds the work on brackets that are never closed.
constexpr size_t kMaxParameterTokens = 1024;

static int getNesting(const Token &token) {
  if (!token.is(Token::Kind::Punctuator))
    return 0;
  return StringRef("([{").contains(token.text[0]) -
         StringRef(")]}").contains(token.text[0]);
}

ArrayRef<Token> frontend::takeBracketed(ArrayRef<Token> tokens) {
  int depth = 0;
  for (auto [position, token] : llvm::enumerate(tokens))
    if ((depth += getNesting(token)) <= 0)
      return tokens.take_front(position + 1);
  return tokens;
}

ArrayRef<Token> frontend::takeFunction(ArrayRef<Token> tokens) {
  for (ArrayRef<Token> rest = tokens; !rest.empty();) {
    ArrayRef<Token> part = takeBracketed(rest);
    rest = rest.drop_front(part.size());
    if (part.front().is("{") || part.front().is(";"))
      return tokens.drop_back(rest.size());
  }
  return tokens;
}

/// Calls `visit` with the position of each token outside `__co__` functions.
static void forEachCppToken(ArrayRef<Token> tokens,
                            function_ref<void(size_t)> visit) {
  for (size_t position = 0; position < tokens.size();) {
    if (tokens[position].is("__co__"))
      position += takeFunction(tokens.drop_front(position)).size();
    else
      visit(position++);
  }
}

/// Takes what is between the parentheses. Only `const T *` and `const T x[]`
/// count.
static llvm::SmallBitVector findConstPointers(ArrayRef<Token> parameters) {
  llvm::SmallBitVector result;
  int depth = 0, indirections = 0;
  bool isConst = false;
  for (const Token &token : parameters) {
    if (depth == 0) {
      isConst |= indirections == 0 && token.is("const");
      indirections += token.is("*") || token.is("[");
    }
    if (depth == 0 && token.is(",")) {
      result.push_back(isConst && indirections == 1);
      isConst = false;
      indirections = 0;
    }
    depth +=
        getNesting(token) + token.is("<") - token.is(">") - 2 * token.is(">>");
  }
  result.push_back(isConst && indirections == 1);
  return result;
}

/// The `.co` type that `before` ends in, if it is a plain scalar one.
static StringRef getResultType(ArrayRef<Token> before) {
  StringRef last = before.back().text;
  if (before.size() > 1 &&
      llvm::is_contained({"unsigned", "signed", "long", "short"},
                         before.end()[-2].text))
    return last == "int" && before.end()[-2].is("unsigned") &&
                   (before.size() < 3 || (!before.end()[-3].is("long") &&
                                          !before.end()[-3].is("short")))
               ? "u32"
               : "";
  return llvm::StringSwitch<StringRef>(last)
      .Cases({"int", "int32_t"}, "s32")
      .Case("uint32_t", "u32")
      .Case("int64_t", "s64")
      .Cases({"uint64_t", "size_t"}, "u64")
      .Case("__half", "f16")
      .Case("__nv_bfloat16", "bf16")
      .Default(isScalarTypeName(last) ? last : "");
}

/// Whether a name and `(` after `token` declare a function, and call none.
static bool endsType(const Token &token) {
  return token.is(Token::Kind::Identifier) || token.is("*") || token.is("&") ||
         token.is(">");
}

/// Whether `name` is a way for a thread to learn which one it is.
static bool isDivergent(StringRef name) {
  static constexpr StringRef kPrefixes[] = {
      "threadIdx", "asm",    "__asm",    "volatile",     "atomic",  "clock",
      "__nvvm_",   "__shfl", "__atomic", "__activemask", "virtual", "__sync_"};
  return llvm::any_of(
      kPrefixes, [&](StringRef prefix) { return name.starts_with(prefix); });
}

/// Whether `name(` is known to call nothing that tells threads apart.
static bool isHarmlessCall(StringRef name) {
  static constexpr StringRef kNames[] = {
      "if",     "for",       "while",         "switch",   "return",
      "sizeof", "constexpr", "static_assert", "unsigned", "long",
      "size_t", "min",       "max",           "abs",      "__popc",
      "__clz",  "__ffs",     "__brev",        "__umulhi", "__ldg"};
  return isScalarTypeName(name) || llvm::is_contained(kNames, name);
}

namespace {
/// The tokens of all the definitions of each name.
using Bodies = llvm::StringMap<SmallVector<ArrayRef<Token>, 1>>;
} // namespace

/// Takes out the names that are divergent or call something unknown, and then
/// those that mention them.
static llvm::StringSet<> findUniformNames(const Bodies &bodies) {
  llvm::StringSet<> uniform;
  llvm::StringMap<SmallVector<StringRef>> users;
  SmallVector<StringRef> worklist;
  for (const auto &[name, definitions] : bodies) {
    uniform.insert(name);
    for (ArrayRef<Token> body : definitions) {
      for (auto [token, next] : llvm::zip(body, body.drop_front())) {
        // A variable may have a function's name. A class is used by its name.
        if (bodies.contains(token.text) &&
            (next.is(Token::Kind::Identifier) ||
             llvm::is_contained({"(", "<", "{"}, next.text)))
          users[token.text].push_back(name);
        else if (token.is(Token::Kind::Identifier) &&
                 (isDivergent(token.text) ||
                  (next.is("(") && !isHarmlessCall(token.text))))
          worklist.push_back(name);
      }
    }
  }
  while (!worklist.empty())
    if (StringRef name = worklist.pop_back_val(); uniform.erase(name))
      llvm::append_range(worklist, users[name]);
  return uniform;
}

llvm::StringMap<ast::CppFunction>
frontend::scanCppFunctions(ArrayRef<Token> tokens) {
  llvm::StringMap<ast::CppFunction> functions;
  Bodies bodies;
  // Declarations stand outside the bodies of functions.
  size_t bodyEnd = 0;
  StringRef declared;
  // Operators and default values run where no name shows it.
  bool hasHiddenDivergence = false;
  forEachCppToken(tokens, [&](size_t position) {
    if (position < bodyEnd || position < 2)
      return;
    ArrayRef<Token> rest = tokens.drop_front(position);
    const Token &name = tokens[position - 1];
    hasHiddenDivergence |= isDivergent(rest.front().text);
    if (rest.front().is(";"))
      declared = "";
    if (rest.front().is("{") &&
        llvm::is_contained({")", "const", "noexcept"}, name.text)) {
      ArrayRef<Token> body = takeBracketed(rest);
      bodies[std::exchange(declared, "")].push_back(body);
      bodyEnd = position + body.size();
    }
    if (!rest.front().is("(") || !name.is(Token::Kind::Identifier) ||
        name.is("operator") || !endsType(tokens[position - 2]))
      return;
    declared = name.text;
    ArrayRef<Token> list = takeBracketed(rest.take_front(kMaxParameterTokens));
    ast::CppFunction found{findConstPointers(list.drop_front()),
                           getResultType(tokens.take_front(position - 1))};
    ast::CppFunction &all =
        functions.try_emplace(name.text, found).first->second;
    all.constPointers &= found.constPointers;
    if (all.resultType != found.resultType)
      all.resultType = "";
  });

  llvm::StringSet<> uniform = findUniformNames(bodies);
  hasHiddenDivergence |= bodies.contains("") && !uniform.contains("");
  for (auto &[name, function] : functions)
    function.isUniform = !hasHiddenDivergence && uniform.contains(name);
  return functions;
}

bool frontend::declaresMain(ArrayRef<Token> tokens) {
  int depth = 0;
  bool isFound = false;
  forEachCppToken(tokens, [&](size_t position) {
    isFound |= depth == 0 && position > 0 && tokens[position].is("(") &&
               tokens[position - 1].is("main");
    depth += getNesting(tokens[position]);
  });
  return isFound;
}

SmallVector<StringRef> frontend::getImpliedHeaders(ArrayRef<Token> tokens) {
  // Each is a header, then the names that call for it.
  static constexpr StringRef kHeaders[] = {
      "array array",
      "chrono chrono",
      "condition_variable condition_variable",
      "filesystem filesystem",
      "fstream fstream ifstream ofstream",
      "functional function bind hash",
      "future async future promise",
      "iomanip setprecision setw setfill",
      "iterator istream_iterator ostream_iterator",
      "map map multimap",
      "mutex mutex lock_guard scoped_lock unique_lock",
      "numeric accumulate iota inner_product gcd",
      "queue queue deque priority_queue",
      "random mt19937 mt19937_64 minstd_rand default_random_engine",
      "random random_device normal_distribution",
      "random uniform_int_distribution uniform_real_distribution",
      "sstream stringstream istringstream ostringstream",
      "thread thread this_thread",
      "unistd.h getpid sleep usleep",
      "unordered_map unordered_map"};
  llvm::StringSet<> names;
  forEachCppToken(
      tokens, [&](size_t position) { names.insert(tokens[position].text); });
  SmallVector<StringRef> headers;
  for (StringRef entry : kHeaders) {
    auto [header, triggers] = entry.split(' ');
    if (llvm::any_of(llvm::split(triggers, ' '),
                     [&](StringRef name) { return names.contains(name); }))
      headers.push_back(header);
  }
  return headers;
}
