// Calls a compiled function in a loop, free of Python's overhead.

#include "croq/Runtime/CAPI.h"

CroqStatus repeat(CroqEntry entry, CroqContext *context, void **arguments,
                  int count) {
  for (int i = 0; i < count; ++i)
    if (entry(context, arguments) != CROQ_OK)
      return CROQ_ERROR;
  return CROQ_OK;
}
