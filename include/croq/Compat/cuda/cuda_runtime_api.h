// Croq has the runtime API in one header.
#include "cuda_runtime.h"
