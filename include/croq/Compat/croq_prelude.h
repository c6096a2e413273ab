//===- croq_prelude.h - What comes before a .co file's C++ ------*- C++ -*-===//

#ifndef CROQ_COMPAT_CROQ_PRELUDE_H
#define CROQ_COMPAT_CROQ_PRELUDE_H

#include "cuda/croq_device.h"

#include "choreo.h"

using namespace choreo;

#define __CHOREO_TARGET_CUTE__ 1
#define CROQ_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define __global__                                                             \
  CROQ_PRAGMA(GCC error "__global__ is not supported; write a __co__ "         \
                        "function")
#define __cpp__ extern "C++"
// The front end puts CROQ_END_DEVICE after the closing brace.
#define __cok__                                                                \
  CROQ_PRAGMA(                                                                 \
      clang attribute push(__attribute__((device)), apply_to = function))      \
  namespace choreo
#define CROQ_END_DEVICE _Pragma("clang attribute pop")

#ifdef __CUDA_ARCH__
#define CROQ_ENTRY(name)
#define CROQ_BODY(...) ;
#else
#define CROQ_ENTRY(name)                                                       \
  extern "C" CroqStatus croq_entry_##name(CroqContext *, void **);
#define CROQ_UNWRAP(...) __VA_ARGS__
#define CROQ_BODY(name, result, ...)                                           \
  {                                                                            \
    return ::choreo::detail::Returning<CROQ_UNWRAP result>::call(              \
        croq_entry_##name, __VA_ARGS__);                                       \
  }

/// It runs before the constructors of globals, which may use the device.
#define CROQ_CHOOSE_DEVICE(name)                                               \
  __attribute__((constructor(101))) static void croqChooseDevice() {           \
    croqProgramChooseDevice(name);                                             \
  }
#endif

#endif // CROQ_COMPAT_CROQ_PRELUDE_H
