//===- Decoder.h - An instruction's modifiers and operands ------*- C++ -*-===//

#ifndef CROQ_LIB_SIMULATOR_DECODER_H
#define CROQ_LIB_SIMULATOR_DECODER_H

#include "Floats.h"
#include "Kernel.h"
#include "Sanitizer/Ordering.h"

#include <unordered_map>

namespace croq::sim {

class KernelBuilder;

/// Hands out the parts of one instruction. A part that nobody takes is an
/// error, so no modifier is ever ignored by accident.
class Decoder {
public:
  using Expression = syntax::Expression;
  using Choices = std::initializer_list<std::string_view>;

  Decoder(KernelBuilder &builder, Instruction &instruction);

  std::string_view getName() const { return statement.name; }
  KernelBuilder &getBuilder() const { return builder; }
  Instruction &getInstruction() const { return instruction; }

  bool accept(std::string_view modifier);
  /// Takes and returns one of the modifiers, or returns an empty view.
  std::string_view acceptAny(Choices choices);
  void expect(std::string_view modifier) { expectAny({modifier}); }
  std::string_view expectAny(Choices choices);
  /// Takes the first modifier that satisfies `test`, or returns an empty view.
  std::string_view acceptIf(bool (*test)(std::string_view));

  Type peekType() const;
  Type takeType();
  std::optional<Space> acceptSpace();
  std::optional<Rounding> acceptRounding();
  /// 1 without `.v2`, `.v4` or `.v8`.
  unsigned takeVectorWidth();
  /// `implied` stands for a missing `.sem`.
  Semantics takeSemantics(std::string_view implied);
  void ignoreCacheHints();
  /// With `.L2::cache_hint`, the last operand is a policy.
  void ignoreCachePolicy();

  size_t getOperandCount() const { return operandCount; }
  const Expression &operator[](size_t index);
  /// Removes an optional operand, so that the others keep their count.
  const Expression &takeLastOperand();
  /// The elements of a vector of `count` operands. One may lack the braces.
  std::vector<Expression> unpack(const Expression &vector, size_t count) const;
  /// Splits `a|b`. Without a `|`, the second is the sink.
  static std::pair<Expression, Expression> split(const Expression &pair);

  Operand source(const Expression &operand, Type type);
  Operand destination(const Expression &operand, Type type);
  std::vector<Operand> sources(const Expression &vector, size_t count,
                               Type type);
  std::vector<Operand> destinations(const Expression &vector, size_t count,
                                    Type type);
  Operand constant(uint64_t value);
  Predicate predicate(const Expression &operand);
  Predicate predicateDestination(const Expression &operand);
  bool isPredicate(const Expression &operand);
  int64_t immediate(const Expression &operand) const;
  /// `extraCount` operands follow the address within the brackets.
  Address address(const Expression &operand, Space space,
                  size_t extraCount = 0);

  void requireArch(unsigned arch, bool isArchSpecific = false) const;
  /// Rejects the instruction as unknown unless `condition` holds.
  void require(bool condition) const {
    if (!condition)
      unknown();
  }
  [[noreturn]] void unknown() const;
  [[noreturn]] void reject(const std::string &problem) const;
  void finish() const;

private:
  uint32_t getRegister(const Expression &operand, Type type);

  KernelBuilder &builder;
  Instruction &instruction;
  const syntax::Statement &statement;
  std::vector<std::string_view> modifiers;
  size_t operandCount;
  size_t operandsTaken = 0;
};

Action decodeInstruction(Decoder &decoder);
/// What follows `barrier.cluster`.
Action decodeClusterBarrier(Decoder &decoder);

/// By opcode, without modifiers.
using InstructionTable =
    std::unordered_map<std::string_view, Action (*)(Decoder &)>;

void addAsyncCopyInstructions(InstructionTable &table);
void addBarrierInstructions(InstructionTable &table);
void addBitInstructions(InstructionTable &table);
void addClusterInstructions(InstructionTable &table);
void addCompareInstructions(InstructionTable &table);
void addControlInstructions(InstructionTable &table);
void addConvertInstructions(InstructionTable &table);
void addFloatInstructions(InstructionTable &table);
void addIntegerInstructions(InstructionTable &table);
void addMatrixInstructions(InstructionTable &table);
void addMemoryInstructions(InstructionTable &table);
void addCollectiveInstructions(InstructionTable &table);

} // namespace croq::sim

#endif // CROQ_LIB_SIMULATOR_DECODER_H
