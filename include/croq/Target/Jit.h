//===- Jit.h - Host code in this process ------------------------*- C++ -*-===//

#ifndef CROQ_TARGET_JIT_H
#define CROQ_TARGET_JIT_H

#include "croq/Runtime/CAPI.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace croq {

/// An object without images, linked against this process's runtime.
class Jit {
public:
  /// `images` is keyed by the name of the `gpu.module`, and must outlive the
  /// result. With the path of a `runtimeLibrary`, the object calls that in
  /// place of the runtime that is linked in.
  static llvm::Expected<std::unique_ptr<Jit>>
  load(llvm::StringRef object, const llvm::StringMap<CroqImage *> &images,
       const char *runtimeLibrary = nullptr);
  ~Jit();

  llvm::Expected<CroqEntry> lookup(llvm::StringRef function);

private:
  explicit Jit(std::unique_ptr<llvm::orc::LLJIT> engine);

  std::unique_ptr<llvm::orc::LLJIT> engine;
};

} // namespace croq

#endif // CROQ_TARGET_JIT_H
