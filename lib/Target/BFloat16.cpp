//===- BFloat16.cpp - Rounding to bf16 on the host ------------------------===//

#include "BFloat16.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

/// Both round to nearest even. A double is first rounded to an odd float, which
/// makes the second rounding harmless.
static constexpr StringLiteral kDefinitions = R"(
define internal bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %kept = lshr i32 %bits, 16
  %odd = and i32 %kept, 1
  %bias = add i32 %odd, u0x7fff
  %biased = add i32 %bits, %bias
  %rounded = lshr i32 %biased, 16
  %quiet = or i32 %kept, u0x40
  %isNan = fcmp uno float %x, %x
  %wide = select i1 %isNan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %wide to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}

define internal bfloat @__truncdfbf2(double %x) {
  %nearest = fptrunc double %x to float
  %back = fpext float %nearest to double
  %isInexact = fcmp one double %back, %x
  %backBits = bitcast double %back to i64
  %xBits = bitcast double %x to i64
  %grew = icmp ugt i64 %backBits, %xBits
  %bits = bitcast float %nearest to i32
  %excess = zext i1 %grew to i32
  %cut = sub i32 %bits, %excess
  %oddBits = or i32 %cut, 1
  %chosenBits = select i1 %isInexact, i32 %oddBits, i32 %bits
  %chosen = bitcast i32 %chosenBits to float
  %result = call bfloat @__truncsfbf2(float %chosen)
  ret bfloat %result
}
)";

static bool usesBFloat16(const Function &function) {
  return any_of(instructions(function), [](const Instruction &instruction) {
    return instruction.getType()->getScalarType()->isBFloatTy();
  });
}

void croq::defineBFloat16Rounding(Module &module) {
  if (none_of(module, usesBFloat16))
    return;
  SMDiagnostic error;
  [[maybe_unused]] bool failed = parseAssemblyInto(
      MemoryBufferRef(kDefinitions, "bf16"), &module, nullptr, error);
  assert(!failed && "the definitions are malformed");
}
