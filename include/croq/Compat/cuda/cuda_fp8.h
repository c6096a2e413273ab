// Croq has all the narrow floats in one header.
#include "croq_floats.h"
