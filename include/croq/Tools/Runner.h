//===- Runner.h - Call a function on host arrays ----------------*- C++ -*-===//

#ifndef CROQ_TOOLS_RUNNER_H
#define CROQ_TOOLS_RUNNER_H

#include "croq/Tools/Array.h"

namespace croq {

/// Its message is a whole diagnostic, with any location and "error: ".
class RuntimeError : public llvm::ErrorInfo<RuntimeError, llvm::StringError> {
public:
  using ErrorInfo::ErrorInfo;
  // NOLINTNEXTLINE(readability-identifier-naming): the name is LLVM's.
  static inline char ID;
};

/// A runtime context, for calling functions whose arguments live on the host.
class Runner {
public:
  /// `device` is "auto", "gpu" or "sim".
  static llvm::Expected<Runner> open(const std::string &device);

  bool isSimulator() const { return croqIsSimulator(context.get()); }
  llvm::StringRef getArch() const { return croqGetArch(context.get()); }

  llvm::Error startProfile() { return check(croqStartProfile(context.get())); }
  llvm::Error printProfile(llvm::raw_ostream &os);

  /// Calls `entry` and waits for it. `arguments` then hold what it wrote.
  llvm::Expected<std::optional<Array>> call(CroqEntry entry,
                                            const Signature &function,
                                            llvm::ArrayRef<Array> arguments);

private:
  /// Frees with a function of the runtime.
  using Allocation = std::shared_ptr<void>;

  explicit Runner(CroqContext *context)
      : context(context, croqDestroyContext) {}

  llvm::Error check(CroqStatus status) const;
  Allocation ownDeviceMemory(void *data);
  llvm::Expected<Allocation> upload(const Array &array);
  llvm::Error download(const Array &array, const void *device);
  llvm::Expected<Array> takeResult(const Parameter &result,
                                   const CroqSpan &span);

  std::unique_ptr<CroqContext, void (*)(CroqContext *)> context;
};

} // namespace croq

#endif // CROQ_TOOLS_RUNNER_H
