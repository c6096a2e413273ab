//===- TileFlowTypes.td - Types ----------------------------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_TYPES_TD
#define CROQ_TILEFLOW_TYPES_TD

include "croq/Dialect/TileFlow/IR/TileFlowAttrs.td"
include "croq/Dialect/TileFlow/IR/TileFlowInterfaces.td"

class TileFlow_Type<string name, string typeMnemonic, list<Trait> traits = []>
    : TypeDef<TileFlow_Dialect, name, traits> {
  let mnemonic = typeMnemonic;
}

def TileFlow_IndexTupleType : TileFlow_Type<"IndexTuple", "tuple"> {
  let summary = "A shape or a tuple of indices";
  let parameters = (ins "unsigned":$rank);
  let assemblyFormat = "`<` $rank `>`";
}

def TileFlow_SpanType : TileFlow_Type<"Span", "span",
    [DeclareTypeInterfaceMethods<SpanTypeInterface, []>]> {
  let summary = "An array with its storage";
  let description = [{
    An extent is a number, `?`, or a symbol. Symbols appear in a function's
    signature, where all extents of one name are equal. Strides are run-time
    values unless the type states them.

    ```mlir
    !tileflow.span<global f16 [M, K]>
    !tileflow.span<global f16 [M, K], strides [?, 1], align 16>
    !tileflow.span<shared ui8 [128, ?]>
    ```
  }];
  let parameters = (ins "Storage":$storage, "::mlir::Type":$elementType,
                        ArrayRefParameter<"int64_t">:$shape,
                        ArrayRefParameter<"::mlir::StringAttr">:$symbols,
                        ArrayRefParameter<"int64_t">:$strides,
                        "int64_t":$alignment);
  let skipDefaultBuilders = 1;
  let builders = [
    TypeBuilderWithInferredContext<(ins "Storage":$storage,
        "::mlir::Type":$elementType, "::llvm::ArrayRef<int64_t>":$shape,
        CArg<"::llvm::ArrayRef<::mlir::StringAttr>", "{}">:$symbols,
        CArg<"::llvm::ArrayRef<int64_t>", "{}">:$strides,
        CArg<"int64_t", "0">:$alignment), [{
      if (::llvm::all_of(symbols, [](auto symbol) { return !symbol; }))
        symbols = {};
      return $_get(elementType.getContext(), storage, elementType, shape,
                   symbols, strides, alignment);
    }]>
  ];
  let genAccessors = 0;
  let extraClassDeclaration = [{
    /// Empty if no extent is symbolic.
    ::llvm::ArrayRef<::mlir::StringAttr> getSymbols() const;
    /// Empty if none is stated.
    ::llvm::ArrayRef<int64_t> getStrides() const;
  }];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

// The `?` entries of a view's lists, in the order printed, are its parameters.
class TileFlow_ViewType<string name, string typeMnemonic>
    : TileFlow_Type<name, typeMnemonic, [TileViewTypeInterface]> {
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  code viewDeclarations = [{
    unsigned getNumParameters() const;
    ::mlir::AffineMap getTileShapeMap() const;
    ::mlir::AffineMap getOriginMap() const;
    ::std::optional<TileCount> getTileCount(unsigned dim) const;
    ::llvm::SmallVector<ViewRequirement> getRequirements() const;
  }];
}

def TileFlow_PartitionViewType
    : TileFlow_ViewType<"PartitionView", "partition_view"> {
  let summary = "Tiles that lie side by side";
  let description = [{
    Tile `i` starts at `i * tile`. The last one may overhang.

    ```mlir
    !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [64, ?]>
    ```
  }];
  let parameters = (ins "SpanTypeInterface":$baseType,
                        ArrayRefParameter<"int64_t">:$tile,
                        "::mlir::TypedAttr":$fill);
  let extraClassDeclaration = viewDeclarations # [{
    bool mayOverlap() const { return false; }
    bool mayOverhang() const;
  }];
}

def TileFlow_StridedViewType
    : TileFlow_ViewType<"StridedView", "strided_view"> {
  let summary = "Tiles that may overlap, leave gaps, or start outside";
  let description = [{
    Each list is empty or has one entry per tile dimension. With extent N, reach
    R = (tile - 1) * dilate + 1 and P = low + N + high, tile `i` starts at
    `i * S - low`, where

    - with `step`, S is the step, and there are ceil(P / S) tiles;
    - otherwise S = R - overlap, and there are ceil((P - overlap) / S) tiles,
      and at least one if P > 0.

    Tile dimension `d` walks dimension `order[d]` of the base.

    ```mlir
    !tileflow.strided_view<!tileflow.span<global f32 [H, W]>, tile [34, 130],
        overlap [2, 2], low [1, 1], high [1, 1], border clamp>
    ```
  }];
  let parameters = (ins "SpanTypeInterface":$baseType,
                        ArrayRefParameter<"int64_t">:$tile,
                        ArrayRefParameter<"int64_t">:$step,
                        ArrayRefParameter<"int64_t">:$overlap,
                        ArrayRefParameter<"int64_t">:$low,
                        ArrayRefParameter<"int64_t">:$high,
                        ArrayRefParameter<"int64_t">:$dilate,
                        ArrayRefParameter<"int64_t">:$order,
                        "::mlir::TypedAttr":$fill, "Border":$border);
  let extraClassDeclaration = viewDeclarations # [{
    unsigned getBaseDim(unsigned dim) const;
    ::mlir::AffineExpr getElementStep(unsigned dim) const;
    bool mayOverlap() const;
    /// Whether a partition view has the same tiles.
    bool isPartition() const;
  }];
}

def TileFlow_WindowViewType : TileFlow_ViewType<"WindowView", "window_view"> {
  let summary = "One window, at any element";
  let description = [{
    The index is the origin, and is not bounded. With `strides`, the base has
    rank 1, and element `e` of the window at `i` is `sum((i + e) * strides)`.

    ```mlir
    !tileflow.window_view<!tileflow.span<global f32 [M, N]>, tile [16, 8]>
    !tileflow.window_view<!tileflow.span<global f32 [?]>, tile [2, 3], strides [20, 2]>
    ```
  }];
  let parameters = (ins "SpanTypeInterface":$baseType,
                        ArrayRefParameter<"int64_t">:$tile,
                        ArrayRefParameter<"int64_t">:$strides,
                        ArrayRefParameter<"int64_t">:$order,
                        "::mlir::TypedAttr":$fill);
  let extraClassDeclaration = viewDeclarations # [{
    unsigned getBaseDim(unsigned dim) const;
    ::mlir::AffineExpr getElementStep(unsigned dim) const;
  }];
}

def TileFlow_FutureType
    : TileFlow_Type<"Future", "future", [FutureTypeInterface]> {
  let summary = "The completion of a transfer or a multiplication";
  let description = [{
    ```mlir
    !tileflow.future<tma_load, !tileflow.span<shared f16 [128, 64]>>
    ```
  }];
  let parameters = (ins EnumParameter<TileFlow_Engine>:$engine,
                        "SpanTypeInterface":$dataType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "Engine":$engine,
                                        "SpanTypeInterface":$dataType), [{
      return $_get(dataType.getContext(), engine, dataType);
    }]>
  ];
  let assemblyFormat = "`<` $engine `,` $dataType `>`";
}

def TileFlow_FutureVariableType
    : TileFlow_Type<"FutureVariable", "future_variable"> {
  let summary = "A name that stands for one transfer after another";
}

def TileFlow_EventType : TileFlow_Type<"Event", "event"> {
  let summary = "An array of events in shared memory";
  let parameters = (ins "int64_t":$slots);
  let assemblyFormat = "`<` $slots `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// A thread keeps the phase of each slot in one bit of a word.
    static constexpr int64_t kMaxSlots = 64;
  }];
}

class TileFlow_Implements<string name, string summary>
    : Type<CPred<"::llvm::isa<::croq::tileflow::" # name # ">($_self)">,
           summary, "::croq::tileflow::" # name>;

def AnySpan : TileFlow_Implements<"SpanTypeInterface", "a span">;
def AnyTileView : TileFlow_Implements<"TileViewTypeInterface", "a tile view">;
def AnyFuture : TileFlow_Implements<"FutureTypeInterface", "a future">;
def AnyScalar : AnyTypeOf<[AnySignlessInteger, AnyFloat]>;

#endif // CROQ_TILEFLOW_TYPES_TD
