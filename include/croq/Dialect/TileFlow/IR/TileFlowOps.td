//===- TileFlowOps.td - All ops of the dialect -------------*- tablegen -*-===//

include "croq/Dialect/TileFlow/IR/ShapeOps.td"
include "croq/Dialect/TileFlow/IR/SpanOps.td"
include "croq/Dialect/TileFlow/IR/DmaOps.td"
include "croq/Dialect/TileFlow/IR/ControlOps.td"
include "croq/Dialect/TileFlow/IR/FragmentOps.td"
include "croq/Dialect/TileFlow/IR/MemoryOps.td"
include "croq/Dialect/TileFlow/IR/AtomicOps.td"
include "croq/Dialect/TileFlow/IR/ChoiceOps.td"
