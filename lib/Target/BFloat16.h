//===- BFloat16.h - Rounding to bf16 on the host ----------------*- C++ -*-===//

#ifndef LIB_TARGET_BFLOAT16_H
#define LIB_TARGET_BFLOAT16_H

namespace llvm {
class Module;
} // namespace llvm

namespace croq {

/// If `module` uses bf16, defines in it the functions that the back end calls
/// to round to that type. libgcc has them only from version 13.
void defineBFloat16Rounding(llvm::Module &module);

} // namespace croq

#endif // LIB_TARGET_BFLOAT16_H
