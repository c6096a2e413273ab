//===- TileFlowInterfaces.td - Type and op interfaces ------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_INTERFACES_TD
#define CROQ_TILEFLOW_INTERFACES_TD

include "mlir/IR/OpBase.td"

def SpanTypeInterface : TypeInterface<"SpanTypeInterface"> {
  let cppNamespace = "::croq::tileflow";
  let description = "An array in some storage.";
  let methods = [
    InterfaceMethod<"The element type. Unsigned integers keep their sign.",
      "::mlir::Type", "getElementType">,
    InterfaceMethod<"The extents, `ShapedType::kDynamic` where not static.",
      "::llvm::ArrayRef<int64_t>", "getShape">,
    InterfaceMethod<"The name of a symbolic extent, or null.",
      "::mlir::StringAttr", "getSymbol", (ins "unsigned":$dim)>,
    InterfaceMethod<"A stride in elements, or `ShapedType::kDynamic`.",
      "int64_t", "getStride", (ins "unsigned":$dim)>,
    InterfaceMethod<[{
        A number of bytes that divides the address and every stride but the
        last, or 0 if only the element's alignment is known.
      }], "int64_t", "getAlignment">,
    InterfaceMethod<"Where the elements live.",
      "::croq::tileflow::Storage", "getStorage">,
  ];
  let extraClassDeclaration = [{
    unsigned getRank() const { return getShape().size(); }
    bool hasStaticShape() const;
    /// The number of elements of a static shape.
    int64_t getNumElements() const;
    int64_t getElementBytes() const;
    /// The signless type that loads give.
    ::mlir::Type getScalarType() const;
    /// Whether the type alone shows the span to be dense and row-major.
    bool isContiguous() const;
    /// Whether kernels find the span in global memory.
    bool isInGlobalMemory() const;
  }];
}

def TileViewTypeInterface : TypeInterface<"TileViewTypeInterface"> {
  let cppNamespace = "::croq::tileflow";
  let description = [{
    A span cut into tiles. Element `e` of tile `i` is the element of the base at
    `origin(i) + sum(e[d] * elementStep[d] * unit(order[d]))`. The symbols of
    each affine map are the parameters of the `tileflow.view` op.
  }];
  let methods = [
    InterfaceMethod<"The span that is cut.",
      "::croq::tileflow::SpanTypeInterface", "getBaseType">,
    InterfaceMethod<"The number of run-time parameters.",
      "unsigned", "getNumParameters">,
    InterfaceMethod<"The extents of a tile; a map with no dimensions.",
      "::mlir::AffineMap", "getTileShapeMap">,
    InterfaceMethod<"From a tile's index to its origin in the base.",
      "::mlir::AffineMap", "getOriginMap">,
    InterfaceMethod<"The dimension of the base that a tile dimension walks.",
      "unsigned", "getBaseDim", (ins "unsigned":$dim), "", "return dim;">,
    InterfaceMethod<"The distance between a tile's elements.",
      "::mlir::AffineExpr", "getElementStep", (ins "unsigned":$dim), "",
      "return ::mlir::getAffineConstantExpr(1, $_type.getContext());">,
    InterfaceMethod<"The tiles along an index; none if it is not bounded.",
      "::std::optional<::croq::tileflow::TileCount>", "getTileCount",
      (ins "unsigned":$dim)>,
    InterfaceMethod<"What the parameters must satisfy.",
      "::llvm::SmallVector<::croq::tileflow::ViewRequirement>",
      "getRequirements", (ins), "", "return {};">,
    InterfaceMethod<"What lies outside the base.",
      "::croq::tileflow::Border", "getBorder", (ins), "",
      "return ::croq::tileflow::Border::Fill;">,
    InterfaceMethod<"The fill value; null where it was left to the default.",
      "::mlir::TypedAttr", "getFill", (ins), "", "return {};">,
    InterfaceMethod<"Whether tiles of different indices may share elements.",
      "bool", "mayOverlap", (ins), "", "return true;">,
    InterfaceMethod<"Whether a tile of the grid may reach outside the base.",
      "bool", "mayOverhang", (ins), "", "return true;">,
  ];
  let extraClassDeclaration = [{
    unsigned getIndexRank() const { return getOriginMap().getNumDims(); }
    SpanTypeInterface getTileType() const;
  }];
}

def FutureTypeInterface : TypeInterface<"FutureTypeInterface"> {
  let cppNamespace = "::croq::tileflow";
  let description = "The completion of asynchronous work.";
  let methods = [
    InterfaceMethod<"What does the work.",
      "::croq::tileflow::Engine", "getEngine">,
    InterfaceMethod<"The span that the work writes.",
      "::croq::tileflow::SpanTypeInterface", "getDataType">,
  ];
}

def CollectiveOpInterface : OpInterface<"CollectiveOpInterface"> {
  let cppNamespace = "::croq::tileflow";
  let description = [{
    A statement that happens once for all the threads in which its operands are
    the same. Planning records those threads as its team.
  }];
  let methods = [
    InterfaceMethod<"The team; null before planning.",
      "::croq::tileflow::TeamAttr", "getTeamAttr">,
    InterfaceMethod<"Records the team.", "void", "setTeamAttr",
      (ins "::croq::tileflow::TeamAttr":$team)>,
  ];
}

def TransferOpInterface : OpInterface<"TransferOpInterface"> {
  let cppNamespace = "::croq::tileflow";
  let description = "Moves the elements of one span to another.";
  let methods = [
    InterfaceMethod<"What is read.", "::croq::tileflow::SpanValue", "getSource">,
    InterfaceMethod<"What is written.", "::croq::tileflow::SpanValue", "getDest">,
    InterfaceMethod<"The future, or null.",
      "::croq::tileflow::FutureValue", "getFuture">,
    InterfaceMethod<"Whether `dma.wait_group` completes the transfer.",
      "bool", "getGrouped">,
    InterfaceMethod<"The swizzle asked for the shared side, in bytes.",
      "::std::optional<uint64_t>", "getSwizzle">,
    InterfaceMethod<"What moves the data.",
      "::croq::tileflow::Engine", "getEngine">,
  ];
  let extraClassDeclaration = [{
    bool isAsync() { return getFuture() || getGrouped(); }
  }];
  let verify = [{ return ::croq::tileflow::detail::verifyTransfer($_op); }];
}

def IndexedRegionOpInterface : OpInterface<"IndexedRegionOpInterface"> {
  let cppNamespace = "::croq::tileflow";
  let description = [{
    An op whose body runs once for each value of its block arguments, which are
    bounded indices.
  }];
  let methods = [
    InterfaceMethod<"The exclusive upper bound of each index.",
      "::mlir::Operation::operand_range", "getBounds">,
  ];
  let extraClassDeclaration = [{
    ::mlir::Block::BlockArgListType getIndices() {
      return getOperation()->getRegion(0).getArguments();
    }
  }];
  let verify = [{ return ::croq::tileflow::detail::verifyIndexedRegion($_op); }];
}

#endif // CROQ_TILEFLOW_INTERFACES_TD
