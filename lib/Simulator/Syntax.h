//===- Syntax.h - A parsed PTX module ---------------------------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_SYNTAX_H
#define CROQ_LIB_SIMULATOR_SYNTAX_H

#include "Support.h"
#include "Types.h"
#include "croq/Runtime/Device.h"

#include <map>
#include <vector>

/// Every name is a view of the parsed text.
namespace croq::sim::syntax {

struct Expression {
  enum Form : uint8_t {
    Name,    ///< `name + value`
    Integer, ///< `value`
    Single,  ///< The bits of an f32.
    Double,  ///< The bits of an f64.
    Pair,    ///< `a|b`
    Vector,  ///< `{a, b}`
    Address, ///< `[a]` or `[a, {b, c}]`
    List     ///< `(a, b)`
  };
  Form form = Integer;
  bool isNegated = false; ///< `!name`
  bool isGeneric = false; ///< `generic(name)`
  std::string_view name;
  uint64_t value = 0;
  std::vector<Expression> elements;

  bool isLiteral() const { return form >= Integer && form <= Double; }
  /// The bits of a literal that is used as a `type`.
  uint64_t getBitsAs(Type type) const;
};

struct Variable {
  std::optional<Space> space; ///< None for a register.
  Type type = b32;
  std::string_view name;
  uint64_t bytes = 0;
  uint64_t alignment = 1;
  uint64_t rangeSize = 0; ///< N in `%r<N>`.
  bool isUnsized = false; ///< `name[]`
  std::vector<Expression> initializer;
  uint32_t line = 0;
};

/// What `.loc` gave. Line 0 means none.
struct SourceLocation {
  uint32_t file = 0, line = 0, column = 0;
};

struct Statement {
  enum Form : uint8_t {
    Instruction,
    Label,
    BranchTargets,
    Declaration,
    OpenScope, ///< Its operands name the scope's labels.
    CloseScope
  };
  Form form = Instruction;
  uint32_t line = 0;
  SourceLocation source;
  std::optional<Expression> guard;
  std::string_view name; ///< The label, or the opcode without modifiers.
  std::vector<std::string_view> modifiers;
  std::vector<Expression> operands;
  std::optional<Variable> variable;

  std::string getOpcode() const;
};

using Extents = std::array<uint32_t, 3>;

struct LaunchBounds {
  std::optional<Extents> requiredThreads, maxThreads;
  uint32_t minBlocks = 1;
  uint32_t maxRegisters = 256;
  std::optional<Extents> requiredCluster;
  bool needsCluster = false; ///< `.explicitcluster`

  Extents getCluster() const {
    return requiredCluster.value_or(Extents{1, 1, 1});
  }
};

struct Function {
  bool isKernel = false;
  std::vector<Variable> results, parameters;
  LaunchBounds bounds;
  std::vector<Statement> body;
};

struct Module {
  unsigned arch = 0;           ///< 90 for sm_90a.
  bool isArchSpecific = false; ///< The `a` of sm_90a.
  std::map<uint32_t, std::string> files;
  std::vector<Variable> variables;
  std::map<std::string_view, Function> functions; ///< Those with a body.
};

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void reject(uint32_t line,
                                                   Parts... parts) {
  throw runtime::DeviceError(concat("PTX line ", line, ": ", parts...));
}

Module parse(std::string_view text);

} // namespace croq::sim::syntax

#endif // CROQ_LIB_SIMULATOR_SYNTAX_H
