//===- KernelBuilder.h - Names, layout and control flow ---------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_KERNELBUILDER_H
#define CROQ_LIB_SIMULATOR_KERNELBUILDER_H

#include "Kernel.h"

#include <deque>
#include <unordered_map>

namespace croq::sim {

/// What a name stands for in an operand.
struct Binding {
  enum Form : uint8_t { Register, Variable, DynamicShared };
  Form form = Register;
  Type type = b64;
  uint32_t slot = 0;
  Symbol symbol{};
};

/// Decodes one kernel. Functions are inlined, so every variable has a fixed
/// address, and a lane's whole control state is one position in the code.
class KernelBuilder {
public:
  KernelBuilder(const Module &module, Kernel &kernel)
      : module(module), kernel(kernel) {}

  void build(const syntax::Function &function);

  const syntax::Module &getSyntax() const { return module.syntax; }
  Binding lookUp(std::string_view name);
  uint32_t lookUpLabel(std::string_view name);
  std::vector<uint32_t> lookUpBranchTargets(std::string_view name);
  Operand getConstant(uint64_t value);
  Operand getAddressOf(const Binding &variable, uint64_t offset);

private:
  template <typename T>
  using Names = std::unordered_map<std::string_view, T>;

  struct Scope {
    Names<Binding> bindings;
    Names<const syntax::Variable *> registerRanges;
    Names<uint32_t> labels;
    Names<const syntax::Statement *> branchTargets;
  };

  /// One inlined copy of a function.
  struct Frame {
    const syntax::Function *function;
    uint32_t returnLabel;
    std::vector<Scope> scopes;
  };

  uint32_t createLabel();
  void placeLabel(uint32_t label);
  Binding createRegister(Type type);
  Binding placeShared(const syntax::Variable &variable);
  Binding placeLocal(const syntax::Variable &variable);
  std::optional<Binding> lookUpIn(Scope &scope, std::string_view name);
  Binding lookUpInModule(std::string_view name);
  template <typename T>
  T lookUpInScopes(Names<T> Scope::*names, std::string_view name);

  void addBody(const syntax::Function &function, Scope parameters);
  void addStatement(const syntax::Statement &statement);
  void openScope(const syntax::Statement &statement);
  void declare(const syntax::Variable &variable);
  void addInstruction(const syntax::Statement &statement);
  void addCall(Instruction call);
  std::vector<Symbol> lookUpArguments(const syntax::Expression &list);
  void bindArguments(const std::vector<syntax::Variable> &formals,
                     const std::vector<Symbol> &actuals, Scope &scope);
  void placeDynamicShared();

  const Module &module;
  Kernel &kernel;
  std::deque<Frame> frames;
  uint32_t line = 0;
  uint64_t statementCount = 0;
  Names<Binding> moduleBindings;
  std::unordered_map<const syntax::Variable *, Binding> sharedVariables;
  std::unordered_map<uint64_t, uint32_t> constantSlots;
  /// Constants that hold an offset into dynamic shared memory, which starts
  /// after the last static variable.
  std::vector<uint32_t> dynamicSharedSlots;
  uint64_t dynamicSharedAlignment = 1;
};

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_KERNELBUILDER_H
