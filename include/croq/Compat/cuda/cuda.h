// Programs include this by habit. Croq offers none of the driver API.
#include "cuda_runtime.h"
