//===- Band.h - A dialect with one tile view --------------------*- C++ -*-===//

#ifndef BAND_H
#define BAND_H

#include "croq/Dialect/TileFlow/IR/TileFlowInterfaces.h"

#include "BandDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "BandTypes.h.inc"

#endif // BAND_H
