//===- KernelBuilder.cpp - Names, layout and control flow -----------------===//

#include "KernelBuilder.h"

#include "Decoder.h"
#include "SystemCalls.h"
#include "Warp.h"

#include <algorithm>
#include <charconv>

namespace croq::sim {

using syntax::Expression;
using syntax::reject;
using syntax::Statement;
using syntax::Variable;

constexpr uint64_t maxStaticSharedBytes = 48 << 10;
constexpr uint64_t maxLocalBytes = 512 << 10;
constexpr uint64_t maxParameterBytes = 32764;
constexpr uint64_t maxStatements = 1 << 21;
constexpr uint32_t maxRegisters = 1 << 18;
constexpr size_t maxCallDepth = 256;

/// Puts `variable` at the end of a space that extends to `end`.
static Binding place(const Variable &variable, Space space, uint64_t &end,
                     uint64_t limit, uint64_t start = 0) {
  uint64_t address = alignTo(end, variable.alignment);
  end = address + variable.bytes;
  if (end - start > limit)
    reject(variable.line, "the kernel's ", getName(space), " variables take ",
           end - start, " bytes; the limit is ", limit);
  return {.form = Binding::Variable,
          .symbol = {space, address, variable.bytes}};
}

Binding KernelBuilder::placeLocal(const Variable &variable) {
  return place(variable, Space::Local, kernel.localBytes, maxLocalBytes);
}

Binding KernelBuilder::placeShared(const Variable &variable) {
  if (variable.isUnsized) {
    dynamicSharedAlignment =
        std::max(dynamicSharedAlignment, variable.alignment);
    return {.form = Binding::DynamicShared, .symbol = {Space::Shared, 0, 0}};
  }
  auto [entry, isNew] = sharedVariables.try_emplace(&variable);
  if (isNew)
    entry->second = place(variable, Space::Shared, kernel.dynamicSharedStart,
                          maxStaticSharedBytes, sharedStart);
  return entry->second;
}

void KernelBuilder::placeDynamicShared() {
  kernel.dynamicSharedStart =
      alignTo(kernel.dynamicSharedStart, dynamicSharedAlignment);
  for (uint32_t slot : dynamicSharedSlots)
    for (uint64_t &address : kernel.constants[slot])
      address += kernel.dynamicSharedStart;
}

Binding KernelBuilder::createRegister(Type type) {
  if (kernel.registerCount > maxRegisters)
    reject(line, "the kernel has more than ", maxRegisters, " registers");
  return {.type = type,
          .slot = type.kind == Kind::Pred ? kernel.predicateCount++
                                          : kernel.registerCount++};
}

Operand KernelBuilder::getConstant(uint64_t value) {
  auto [entry, isNew] =
      constantSlots.try_emplace(value, kernel.constants.size());
  if (isNew)
    kernel.constants.emplace_back().fill(value);
  return {entry->second, true};
}

Operand KernelBuilder::getAddressOf(const Binding &variable, uint64_t offset) {
  if (variable.form != Binding::DynamicShared)
    return getConstant(variable.symbol.address + offset);
  dynamicSharedSlots.push_back(kernel.constants.size());
  kernel.constants.emplace_back().fill(offset);
  return {dynamicSharedSlots.back(), true};
}

/// A register of a range such as `%r<100>` gets its slot when it is first used.
std::optional<Binding> KernelBuilder::lookUpIn(Scope &scope,
                                               std::string_view name) {
  if (auto found = scope.bindings.find(name); found != scope.bindings.end())
    return found->second;
  size_t digits = name.find_last_not_of("0123456789") + 1;
  auto range = scope.registerRanges.find(name.substr(0, digits));
  uint64_t index = UINT64_MAX;
  std::from_chars(name.data() + digits, name.data() + name.size(), index);
  if (range == scope.registerRanges.end() || index >= range->second->rangeSize)
    return std::nullopt;
  return scope.bindings[name] = createRegister(range->second->type);
}

Binding KernelBuilder::lookUpInModule(std::string_view name) {
  if (auto found = module.symbols.find(name); found != module.symbols.end())
    return {.form = Binding::Variable, .symbol = found->second};
  if (SpecialRegister special = findSpecialRegister(name)) {
    Binding binding = createRegister(b32);
    kernel.specialRegisters.emplace_back(binding.slot, std::move(special));
    return binding;
  }
  for (const Variable &variable : module.syntax.variables)
    if (variable.name == name)
      return placeShared(variable);
  reject(line, "'", name, "' is not a known register or variable");
}

Binding KernelBuilder::lookUp(std::string_view name) {
  std::vector<Scope> &scopes = frames.back().scopes;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope)
    if (std::optional<Binding> binding = lookUpIn(*scope, name))
      return *binding;
  if (auto found = moduleBindings.find(name); found != moduleBindings.end())
    return found->second;
  return moduleBindings[name] = lookUpInModule(name);
}

template <typename T>
T KernelBuilder::lookUpInScopes(Names<T> Scope::*names, std::string_view name) {
  std::vector<Scope> &scopes = frames.back().scopes;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope)
    if (auto found = ((*scope).*names).find(name);
        found != ((*scope).*names).end())
      return found->second;
  reject(line, "'", name, "' is not a known label");
}

uint32_t KernelBuilder::lookUpLabel(std::string_view name) {
  return lookUpInScopes(&Scope::labels, name);
}

std::vector<uint32_t>
KernelBuilder::lookUpBranchTargets(std::string_view name) {
  std::vector<uint32_t> labels;
  for (const Expression &target :
       lookUpInScopes(&Scope::branchTargets, name)->operands)
    labels.push_back(lookUpLabel(target.name));
  return labels;
}

uint32_t KernelBuilder::createLabel() {
  kernel.labels.push_back(0);
  return kernel.labels.size() - 1;
}

void KernelBuilder::placeLabel(uint32_t label) {
  kernel.labels[label] = kernel.code.size();
}

void KernelBuilder::openScope(const Statement &statement) {
  Scope &scope = frames.back().scopes.emplace_back();
  for (const Expression &label : statement.operands)
    if (!scope.labels.emplace(label.name, createLabel()).second)
      reject(line, "the label '", label.name, "' is defined twice");
}

void KernelBuilder::declare(const Variable &variable) {
  Scope &scope = frames.back().scopes.back();
  if (variable.rangeSize != 0) {
    scope.registerRanges[variable.name] = &variable;
    return;
  }
  if (variable.space == Space::Global || variable.space == Space::Const)
    reject(line, "'", variable.name, "' must be declared outside functions");
  // The parameters of a call live in local memory.
  Binding binding = !variable.space ? createRegister(variable.type)
                    : variable.space == Space::Shared ? placeShared(variable)
                                                      : placeLocal(variable);
  if (!scope.bindings.emplace(variable.name, binding).second)
    reject(line, "'", variable.name, "' is declared twice");
}

std::vector<Symbol> KernelBuilder::lookUpArguments(const Expression &list) {
  std::vector<Symbol> symbols;
  for (const Expression &argument : list.elements) {
    Binding binding = lookUp(argument.name);
    if (binding.form != Binding::Variable ||
        binding.symbol.space != Space::Local)
      reject(line, "the argument '", argument.name, "' is no .param variable");
    symbols.push_back(binding.symbol);
  }
  return symbols;
}

void KernelBuilder::bindArguments(const std::vector<Variable> &formals,
                                  const std::vector<Symbol> &actuals,
                                  Scope &scope) {
  if (!std::ranges::equal(formals, actuals, {}, &Variable::bytes,
                          &Symbol::bytes))
    reject(line, "the call does not match the function's parameters");
  for (size_t index = 0; index < formals.size(); ++index)
    scope.bindings[formals[index].name] = {.form = Binding::Variable,
                                           .symbol = actuals[index]};
}

void KernelBuilder::addCall(Instruction call) {
  const std::vector<Expression> &operands = call.statement->operands;
  size_t nameIndex = !operands.empty() && operands[0].form == Expression::List;
  if (nameIndex >= operands.size() || operands.size() > nameIndex + 2)
    reject(line, "'call' needs a function and its arguments");
  // Where a list is left out, its place holds the name, which has no elements.
  std::vector<Symbol> results = lookUpArguments(operands.front());
  std::vector<Symbol> arguments = lookUpArguments(operands.back());
  std::string_view name = operands[nameIndex].name;
  auto found = module.syntax.functions.find(name);
  if (found == module.syntax.functions.end() || found->second.isKernel) {
    call.action = makeSystemCall(name, results, arguments);
    if (!call.action)
      reject(line, "the function '", name, "' is not defined in the module");
    return kernel.code.push_back(std::move(call));
  }

  const syntax::Function &callee = found->second;
  if (std::ranges::count(frames, &callee, &Frame::function))
    reject(line, "the recursive call of '", name, "' is not supported");
  if (frames.size() > maxCallDepth)
    reject(line, "calls nest deeper than ", maxCallDepth);
  Scope parameters;
  bindArguments(callee.results, results, parameters);
  bindArguments(callee.parameters, arguments, parameters);
  // The call becomes a branch past the body, for lanes whose guard is false.
  uint32_t after = call.label = createLabel();
  call.guard.inversion = ~call.guard.inversion;
  kernel.code.push_back(std::move(call));
  addBody(callee, std::move(parameters));
  placeLabel(after);
}

void KernelBuilder::addInstruction(const Statement &statement) {
  Instruction instruction;
  instruction.statement = &statement;
  Decoder decoder(*this, instruction);
  if (statement.guard)
    instruction.guard = decoder.predicate(*statement.guard);
  if (statement.name == "call")
    return addCall(std::move(instruction));

  if (statement.name == "bra" || statement.name == "ret") {
    decoder.accept("uni");
    instruction.label = statement.name == "ret" ? frames.back().returnLabel
                                                : lookUpLabel(decoder[0].name);
  } else {
    instruction.action = decodeInstruction(decoder);
  }
  decoder.finish();
  kernel.code.push_back(std::move(instruction));
}

void KernelBuilder::addStatement(const Statement &statement) {
  line = statement.line;
  if (++statementCount > maxStatements)
    reject(line, "the kernel has more than ", maxStatements, " statements");
  switch (statement.form) {
  case Statement::Instruction:
    return addInstruction(statement);
  case Statement::Label:
    return placeLabel(lookUpLabel(statement.name));
  case Statement::BranchTargets:
    frames.back().scopes.back().branchTargets[statement.name] = &statement;
    return;
  case Statement::Declaration:
    return declare(*statement.variable);
  case Statement::OpenScope:
    return openScope(statement);
  case Statement::CloseScope:
    return frames.back().scopes.pop_back();
  }
}

void KernelBuilder::addBody(const syntax::Function &function,
                            Scope parameters) {
  frames.push_back({&function, createLabel(), {std::move(parameters)}});
  for (const Statement &statement : function.body)
    addStatement(statement);
  placeLabel(frames.back().returnLabel);
  frames.pop_back();
}

void KernelBuilder::build(const syntax::Function &function) {
  Scope parameters;
  for (const Variable &parameter : function.parameters) {
    Binding binding = place(parameter, Space::Param, kernel.parameterBytes,
                            maxParameterBytes);
    kernel.parameters.push_back(binding.symbol);
    parameters.bindings[parameter.name] = binding;
  }
  addBody(function, std::move(parameters));

  Instruction &exit = kernel.code.emplace_back();
  exit.action = [](Warp &warp, LaneMask lanes) { warp.exit(lanes); };
  exit.statement = &function.body.back();
  placeDynamicShared();
}

std::unique_ptr<Kernel> buildKernel(const Module &module,
                                    std::string_view name) {
  auto found = module.syntax.functions.find(name);
  if (found == module.syntax.functions.end() || !found->second.isKernel)
    throw runtime::DeviceError(concat("the PTX has no kernel '", name, "'"));
  auto kernel = std::make_unique<Kernel>();
  kernel->name = name;
  kernel->module = &module;
  kernel->bounds = found->second.bounds;
  KernelBuilder(module, *kernel).build(found->second);
  return kernel;
}

} // namespace croq::sim
