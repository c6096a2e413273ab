//===- Context.h - A CroqContext that threads may share ---------*- C++ -*-===//

#ifndef CROQ_PYTHON_RUNTIMEMODULE_CONTEXT_H
#define CROQ_PYTHON_RUNTIMEMODULE_CONTEXT_H

#include "Errors.h"
#include "croq/Runtime/Interop.h"

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace croq::python {

class Context {
public:
  Context(const std::string &device, std::optional<uint64_t> seed);
  ~Context();

  /// Calls `body(CroqContext *)` on `stream` without the GIL, and raises its
  /// failure. `argumentError` is the class to raise for a refused argument.
  template <typename Body>
  void run(void *stream, Body body, const char *argumentError = valueError) {
    std::string message;
    const char *error = nullptr;
    {
      py::gil_scoped_release unlocked;
      std::scoped_lock lock(mutex);
      void *outerStream = croqGetStream(get());
      croqSetStream(get(), stream);
      if (body(get()) != CROQ_OK) {
        message = croqGetError(get());
        error = croqIsArgumentError(get()) ? argumentError : anyError;
      }
      croqSetStream(get(), outerStream);
    }
    if (error)
      raiseMessage(error, message);
  }

  CroqContext *get() const { return handle.get(); }
  /// -1 for the simulator.
  int32_t getOrdinal() const { return ordinal; }

  /// For work that brings no stream of its own.
  void *getStream() const { return ownStream; }
  void setStream(void *stream);

  /// Keeps arrays alive until the work so far on `stream` is done, since their
  /// libraries know nothing of that work.
  void retain(void *stream, std::vector<py::object> arrays);
  /// Lets go of those whose work is done.
  void releaseFinished();

private:
  struct Retained {
    CroqEvent *event;
    std::vector<py::object> arrays;
  };

  [[noreturn]] static void raiseMessage(const char *error,
                                        const std::string &message);

  std::unique_ptr<CroqContext, void (*)(CroqContext *)> handle{
      nullptr, croqDestroyContext};
  int32_t ordinal = -1;
  std::atomic<void *> ownStream = nullptr;
  /// Oldest first. The GIL guards it.
  std::deque<Retained> retained;
  /// Recursive, since an allocator may start Python's collector, which frees.
  std::recursive_mutex mutex;
};

void populateContext(py::module_ &module);

} // namespace croq::python

#endif // CROQ_PYTHON_RUNTIMEMODULE_CONTEXT_H
