//===- Decoder.cpp - An instruction's modifiers and operands --------------===//

#include "Decoder.h"

#include "KernelBuilder.h"

#include <algorithm>
#include <utility>

namespace croq::sim {

using syntax::Expression;

Decoder::Decoder(KernelBuilder &builder, Instruction &instruction)
    : builder(builder), instruction(instruction),
      statement(*instruction.statement), modifiers(statement.modifiers),
      operandCount(statement.operands.size()) {}

void Decoder::unknown() const {
  syntax::reject(statement.line, "unknown instruction '", statement.getOpcode(),
                 "'");
}

void Decoder::reject(const std::string &problem) const {
  syntax::reject(statement.line, "'", statement.getOpcode(), "' ", problem);
}

void Decoder::requireArch(unsigned arch, bool isArchSpecific) const {
  const syntax::Module &module = builder.getSyntax();
  if (module.arch < arch || (isArchSpecific && !module.isArchSpecific))
    reject(concat("needs .target sm_", arch, isArchSpecific ? "a" : ""));
}

void Decoder::finish() const {
  require(modifiers.empty());
  if (operandsTaken < operandCount)
    reject("has too many operands");
}

bool Decoder::accept(std::string_view modifier) {
  auto found = std::ranges::find(modifiers, modifier);
  if (found == modifiers.end())
    return false;
  modifiers.erase(found);
  return true;
}

std::string_view Decoder::acceptAny(Choices choices) {
  for (std::string_view choice : choices)
    if (accept(choice))
      return choice;
  return {};
}

std::string_view Decoder::expectAny(Choices choices) {
  std::string_view choice = acceptAny(choices);
  require(!choice.empty());
  return choice;
}

std::string_view Decoder::acceptIf(bool (*test)(std::string_view)) {
  auto found = std::ranges::find_if(modifiers, test);
  return found == modifiers.end() ? std::string_view() : acceptAny({*found});
}

Type Decoder::peekType() const {
  for (std::string_view modifier : modifiers)
    if (std::optional<Type> type = parseType(modifier))
      return *type;
  unknown();
}

Type Decoder::takeType() {
  Type type = peekType();
  acceptIf([](std::string_view name) { return parseType(name).has_value(); });
  return type;
}

std::optional<Space> Decoder::acceptSpace() {
  return parseSpace(acceptIf(
      [](std::string_view name) { return parseSpace(name).has_value(); }));
}

std::optional<Rounding> Decoder::acceptRounding() {
  constexpr std::string_view names[] = {"rn", "rz", "rm", "rp"};
  for (unsigned index = 0; index < std::size(names); ++index)
    if (accept(names[index]))
      return Rounding(index);
  return std::nullopt;
}

unsigned Decoder::takeVectorWidth() {
  std::string_view width = acceptAny({"v2", "v4", "v8"});
  return width.empty() ? 1 : width[1] - '0';
}

Semantics Decoder::takeSemantics(std::string_view implied) {
  std::string_view order = acceptAny(
      {"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
  if (order.empty())
    order = implied;
  std::string_view scope = acceptAny({"cta", "cluster", "gpu", "sys"});
  bool doesBoth = order == "acq_rel" || order == "sc";
  require(order != "sc" || getName() == "fence");
  return {.isStrong = order != "weak",
          .acquires = doesBoth || order == "acquire",
          .releases = doesBoth || order == "release",
          .reachesGrid = scope != "cta" && scope != "cluster"};
}

void Decoder::ignoreCacheHints() {
  acceptAny({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  acceptAny({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first",
             "L1::evict_last", "L1::no_allocate"});
  acceptAny({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  acceptAny({"L2::64B", "L2::128B", "L2::256B"});
  ignoreCachePolicy();
}

void Decoder::ignoreCachePolicy() {
  if (accept("L2::cache_hint"))
    source(takeLastOperand(), b64);
}

const Expression &Decoder::takeLastOperand() {
  if (operandCount == 0)
    reject("has too few operands");
  return statement.operands[--operandCount];
}

const Expression &Decoder::operator[](size_t index) {
  if (index >= operandCount)
    reject("has too few operands");
  operandsTaken = std::max(operandsTaken, index + 1);
  return statement.operands[index];
}

std::vector<Expression> Decoder::unpack(const Expression &vector,
                                        size_t count) const {
  if (vector.form != Expression::Vector && count == 1)
    return {vector};
  if (vector.form != Expression::Vector || vector.elements.size() != count)
    reject(concat("needs a vector of ", count, " operands"));
  return vector.elements;
}

std::pair<Expression, Expression> Decoder::split(const Expression &pair) {
  if (pair.form == Expression::Pair)
    return {pair.elements[0], pair.elements[1]};
  Expression sink;
  sink.form = Expression::Name;
  sink.name = "_";
  return {pair, sink};
}

uint32_t Decoder::getRegister(const Expression &operand, Type type) {
  bool wantsPredicate = type.kind == Kind::Pred;
  if (operand.form == Expression::Name && operand.value == 0 &&
      (wantsPredicate || !operand.isNegated)) {
    Binding binding = builder.lookUp(operand.name);
    if (binding.form == Binding::Register &&
        (binding.type.kind == Kind::Pred) == wantsPredicate &&
        binding.type.getBits() >= type.getBits())
      return binding.slot;
  }
  std::string found =
      operand.name.empty() ? "" : concat(", not '", operand.name, "'");
  reject(wantsPredicate
             ? concat("needs a predicate", found)
             : concat("needs a register of ", type.getBits(), " bits", found));
}

Operand Decoder::constant(uint64_t value) { return builder.getConstant(value); }

Operand Decoder::source(const Expression &operand, Type type) {
  if (operand.isLiteral())
    return constant(operand.getBitsAs(type));
  if (operand.form == Expression::Name)
    if (Binding binding = builder.lookUp(operand.name);
        binding.form != Binding::Register)
      return builder.getAddressOf(binding, operand.value);
  return {instruction.reads.emplace_back(getRegister(operand, type))};
}

Operand Decoder::destination(const Expression &operand, Type type) {
  if (operand.name == "_")
    return {};
  return {instruction.writes.emplace_back(getRegister(operand, type))};
}

std::vector<Operand> Decoder::sources(const Expression &vector, size_t count,
                                      Type type) {
  std::vector<Operand> operands;
  for (const Expression &element : unpack(vector, count))
    operands.push_back(source(element, type));
  return operands;
}

std::vector<Operand> Decoder::destinations(const Expression &vector,
                                           size_t count, Type type) {
  std::vector<Operand> operands;
  for (const Expression &element : unpack(vector, count))
    operands.push_back(destination(element, type));
  return operands;
}

Predicate Decoder::predicate(const Expression &operand) {
  if (operand.form == Expression::Integer)
    return Predicate::constant(operand.value != 0);
  return {getRegister(operand, {Kind::Pred, 1}),
          operand.isNegated ? allLanes : 0};
}

Predicate Decoder::predicateDestination(const Expression &operand) {
  if (operand.name == "_")
    return {};
  return {getRegister(operand, {Kind::Pred, 1})};
}

bool Decoder::isPredicate(const Expression &operand) {
  return operand.form == Expression::Name &&
         builder.lookUp(operand.name).type.kind == Kind::Pred;
}

int64_t Decoder::immediate(const Expression &operand) const {
  if (operand.form != Expression::Integer)
    reject("needs an integer constant");
  return int64_t(operand.value);
}

Address Decoder::address(const Expression &operand, Space space,
                         size_t extraCount) {
  if (operand.form != Expression::Address ||
      operand.elements.size() != 1 + extraCount)
    reject("needs an address in brackets");
  Expression base = operand.elements[0];
  uint64_t offset = std::exchange(base.value, 0);
  if (base.form == Expression::Name) {
    Binding binding = builder.lookUp(base.name);
    Space home = binding.symbol.space;
    bool isCallParameter = space == Space::Param && home == Space::Local;
    if (binding.form != Binding::Register) {
      if (space != home && space != Space::Generic && !isCallParameter)
        reject(concat("cannot reach '", base.name, "' in ", sim::getName(home),
                      " memory"));
      space = home;
    }
  }
  bool isWide = space == Space::Generic || space == Space::Global;
  bool reachesCluster =
      space == Space::Generic ||
      std::ranges::count(statement.modifiers, "shared::cluster") != 0;
  return {space, source(base, isWide ? b64 : b32), offset, reachesCluster};
}

/// Integer and floating-point instructions share opcodes such as `add`.
Action decodeInstruction(Decoder &decoder) {
  static const auto tables = [] {
    std::pair<InstructionTable, InstructionTable> result;
    addFloatInstructions(result.first);
    for (auto add :
         {addAsyncCopyInstructions, addBarrierInstructions, addBitInstructions,
          addClusterInstructions, addCompareInstructions,
          addControlInstructions, addConvertInstructions,
          addIntegerInstructions, addMatrixInstructions, addMemoryInstructions,
          addCollectiveInstructions})
      add(result.second);
    return result;
  }();
  auto floating = tables.first.find(decoder.getName());
  if (floating != tables.first.end() && decoder.peekType().isFloat())
    return floating->second(decoder);
  auto other = tables.second.find(decoder.getName());
  decoder.require(other != tables.second.end());
  return other->second(decoder);
}

} // namespace croq::sim
