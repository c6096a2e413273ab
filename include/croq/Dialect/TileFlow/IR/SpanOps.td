//===- SpanOps.td - Buffers, views and element access ------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_SPANOPS_TD
#define CROQ_TILEFLOW_SPANOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TileFlow_AllocOp : TileFlow_Op<"alloc", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "A new buffer, not initialised";
  let description = [{
    Host and global buffers are made on the host and last for the call. A shared
    buffer is one per block, a local one is one per thread, and a register one
    (a fragment) is spread over the threads that use it.

    An `implicit` buffer is the destination that a transfer asked the compiler
    for. It is one per block too, unless the transfer's source depends on the
    index of an inner level; then each instance of that level has its own.

    ```mlir
    %ring = tileflow.alloc "ring" : !tileflow.span<shared f16 [4, 128, 64]>
    %row = tileflow.alloc implicit (%n) : !tileflow.span<shared f32 [?]>
    ```
  }];
  let arguments = (ins
    Arg<Variadic<Index>, "the dynamic extents">:$dynamicExtents,
    Arg<OptionalAttr<StrAttr>, "the name in messages">:$name,
    Arg<UnitAttr, "whether a transfer asked for it">:$implicit,
    Arg<OptionalAttr<TileFlow_LayoutAttr>,
        "from planning; dense and row-major if absent">:$layout,
    Arg<Optional<Index>, "from planning: the byte in shared memory">:$offset,
    Arg<OptionalAttr<TileFlow_TeamAttr>,
        "from planning: the threads that hold a fragment">:$team);
  let results = (outs Res<AnySpan, "the buffer", [MemAlloc]>:$result);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$type, "::mlir::ValueRange":$dynamicExtents,
                   CArg<"::llvm::StringRef", "{}">:$name,
                   CArg<"bool", "false">:$implicit), [{
      build($_builder, $_state, type, dynamicExtents,
            name.empty() ? nullptr : $_builder.getStringAttr(name), implicit,
            /*layout=*/nullptr, /*offset=*/nullptr, /*team=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    (`implicit` $implicit^)? ($name^)? (` ` `(` $dynamicExtents^ `)`)?
    (`layout` $layout^)? (`at` $offset^)? (`team` $team^)? attr-dict `:`
    type($result)
  }];
  let hasVerifier = 1;
}

def TileFlow_ViewOp : TileFlow_Op<"view", [Pure,
    TypesMatchWith<"the base is the view's", "result", "base",
      "::llvm::cast<TileViewTypeInterface>($_self).getBaseType()">]> {
  let summary = "Cuts a span into tiles";
  let description = [{
    The result's type says how. Any type that implements
    `TileViewTypeInterface` will do.

    ```mlir
    %v = tileflow.view %a (%columns)
        : !tileflow.partition_view<!tileflow.span<global f32 [M, N]>, tile [64, ?]>
    ```
  }];
  let arguments = (ins
    Arg<AnySpan, "the span to cut">:$base,
    Arg<Variadic<Index>, "the run-time values of the type">:$parameters);
  let results = (outs AnyTileView:$result);
  let assemblyFormat = [{
    $base (` ` `(` $parameters^ `)`)? attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def TileFlow_TileOp : TileFlow_Op<"tile", [Pure,
    TypesMatchWith<"the result is a tile of the view", "view", "result",
      "::llvm::cast<TileViewTypeInterface>($_self).getTileType()">]> {
  let summary = "One tile of a view";
  let description = [{
    The part of the tile outside the view's base reads as the fill value or the
    border, and is never written.

    ```mlir
    %t = tileflow.tile %v[%i, %j] : !tileflow.partition_view<...>
    ```
  }];
  let arguments = (ins Arg<AnyTileView, "the view">:$view,
                       Arg<Variadic<Index>, "the tile's index">:$indices);
  let results = (outs AnySpan:$result);
  let assemblyFormat = "$view `[` $indices `]` attr-dict `:` type($view)";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def TileFlow_GridOp : TileFlow_Op<"grid", [NoMemoryEffect]> {
  let summary = "The number of tiles along one index of a view";
  let description = [{
    ```mlir
    %rows = tileflow.grid %v, 0 : !tileflow.strided_view<...>
    ```
  }];
  let arguments = (ins Arg<AnyTileView, "the view">:$view,
                       Arg<I64Attr, "the index, from 0">:$dim);
  let results = (outs Index:$result);
  let assemblyFormat = "$view `,` $dim attr-dict `:` type($view)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def TileFlow_SliceOp : TileFlow_Op<"slice", [Pure, InferTypeOpAdaptor]> {
  let summary = "Fixes the leading dimensions of a span";
  let description = [{
    It picks a buffer out of an array of buffers. The indices must be in range.

    ```mlir
    %slot = tileflow.slice %ring[%i] : !tileflow.span<shared f16 [4, 128, 64]>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "the array">:$base,
                       Arg<Variadic<Index>, "the leading indices">:$indices);
  let results = (outs AnySpan:$result);
  let assemblyFormat = "$base `[` $indices `]` attr-dict `:` type($base)";
}

def TileFlow_ReshapeOp : TileFlow_Op<"reshape", [Pure]> {
  let summary = "The same elements, in row-major order, under another shape";
  let description = [{
    The number of elements must stay the same. A parameter must be contiguous,
    unless only dimensions of extent 1 come or go.

    ```mlir
    %flat = tileflow.reshape %a (%n)
        : !tileflow.span<global f32 [M, N]> to !tileflow.span<global f32 [?]>
    ```
  }];
  let arguments = (ins
    Arg<AnySpan, "the span">:$base,
    Arg<Variadic<Index>, "the result's dynamic extents">:$dynamicExtents);
  let results = (outs AnySpan:$result);
  let assemblyFormat = [{
    $base (` ` `(` $dynamicExtents^ `)`)? attr-dict `:` type($base) `to`
    type($result)
  }];
  let hasVerifier = 1;
}

def TileFlow_LoadOp : TileFlow_Op<"load", [
    TypesMatchWith<"the result is an element", "span", "result",
      "::llvm::cast<SpanTypeInterface>($_self).getScalarType()">]> {
  let summary = "Reads one element";
  let description = [{
    The indices must lie in the span's shape.

    ```mlir
    %x = tileflow.load %a[%i, %j] : !tileflow.span<global f32 [M, N]>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "the span", [MemRead]>:$span,
                       Arg<Variadic<Index>, "the element">:$indices);
  let results = (outs AnyScalar:$result);
  let assemblyFormat = "$span `[` $indices `]` attr-dict `:` type($span)";
  let hasVerifier = 1;
}

def TileFlow_StoreOp : TileFlow_Op<"store", [CollectiveOpInterface,
    TypesMatchWith<"the value is an element", "span", "value",
      "::llvm::cast<SpanTypeInterface>($_self).getScalarType()">]> {
  let summary = "Writes one element";
  let description = [{
    Of the threads in which the operands are the same, one stores. A store to
    local memory happens in every thread.

    ```mlir
    tileflow.store %x, %a[%i, %j] : !tileflow.span<global f32 [M, N]>
    ```
  }];
  let arguments = (ins Arg<AnyScalar, "what to write">:$value,
                       Arg<AnySpan, "the span", [MemWrite]>:$span,
                       Arg<Variadic<Index>, "the element">:$indices,
                       OptionalAttr<TileFlow_TeamAttr>:$team);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$value, "::mlir::Value":$span,
                   "::mlir::ValueRange":$indices), [{
      build($_builder, $_state, value, span, indices, /*team=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    $value `,` $span `[` $indices `]` (`team` $team^)? attr-dict `:` type($span)
  }];
  let hasVerifier = 1;
}

def TileFlow_FillOp : TileFlow_Op<"fill", [CollectiveOpInterface,
    TypesMatchWith<"the value is an element", "span", "value",
      "::llvm::cast<SpanTypeInterface>($_self).getScalarType()">]> {
  let summary = "Writes one value to every element";
  let description = [{
    ```mlir
    tileflow.fill %zero, %acc : !tileflow.span<register f32 [64, 128]>
    ```
  }];
  let arguments = (ins Arg<AnyScalar, "what to write">:$value,
                       Arg<AnySpan, "the span", [MemWrite]>:$span,
                       OptionalAttr<TileFlow_TeamAttr>:$team);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$value, "::mlir::Value":$span), [{
      build($_builder, $_state, value, span, /*team=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    $value `,` $span (`team` $team^)? attr-dict `:` type($span)
  }];
}

#endif // CROQ_TILEFLOW_SPANOPS_TD
