//===- FragmentOps.td - Fragments and tensor cores ---------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_FRAGMENTOPS_TD
#define CROQ_TILEFLOW_FRAGMENTOPS_TD

include "croq/Dialect/TileFlow/IR/ControlOps.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TileFlow_MmaOp : TileFlow_Op<"mma", [CollectiveOpInterface]> {
  let summary = "Adds a matrix product to an accumulator";
  let description = [{
    The accumulator is an [M, N] fragment. `a` is [M, K] if `row` and [K, M] if
    `col`; `b` is [N, K] if `row` and [K, N] if `col`. They are fragments or
    views, and f32 operands are multiplied as tf32. The innermost `group4` or
    `group` level around the op shares the work, or else the block does.

    ```mlir
    tileflow.mma row %a, row %b into %acc : !a, !b, !acc
    ```
  }];
  let arguments = (ins
    Arg<AnySpan, "the accumulator", [MemRead, MemWrite]>:$accumulator,
    Arg<AnySpan, "the left operand", [MemRead]>:$a,
    Arg<AnySpan, "the right operand", [MemRead]>:$b,
    Arg<TileFlow_Major, "the shape of `a`">:$aMajor,
    Arg<TileFlow_Major, "the shape of `b`">:$bMajor,
    Arg<OptionalAttr<DenseI64ArrayAttr>,
        "the order of the instructions along K">:$schedule,
    Arg<UnitAttr, "from planning: whether wgmma does it">:$warpgroup,
    Arg<UnitAttr, "completed by `dma.wait_group`">:$grouped,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let results = (outs Optional<AnyFuture>:$future);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$accumulator, "::mlir::Value":$a,
                   "::mlir::Value":$b, "Major":$aMajor, "Major":$bMajor,
                   CArg<"::mlir::Type", "{}">:$future), [{
      build($_builder, $_state, future, accumulator, a, b, aMajor, bMajor,
            /*schedule=*/nullptr, /*warpgroup=*/false, /*grouped=*/false,
            /*team=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    (`grouped` $grouped^)? (`warpgroup` $warpgroup^)? $aMajor $a `,` $bMajor $b
    `into` $accumulator (`schedule` $schedule^)?
    (`team` $team^)? attr-dict `:` type($a) `,` type($b) `,` type($accumulator)
    (`->` type($future)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The dimension of an operand that the product sums over.
    static unsigned getKDim(Major major) { return major == Major::Row ? 1 : 0; }
  }];
}

def TileFlow_FragmentCopyOp
    : TileFlow_Op<"fragment.copy", [CollectiveOpInterface]> {
  let summary = "Copies to or from a fragment, converting the elements";
  let description = [{
    This is `copy`, `mma.store` and `mma.load`. The shapes are the same.

    ```mlir
    tileflow.fragment.copy %acc to %tile
        : !tileflow.span<register f32 [64, 128]>, !tileflow.span<global f16 [64, 128]>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "what is read", [MemRead]>:$source,
                       Arg<AnySpan, "what is written", [MemWrite]>:$dest,
                       Arg<OptionalAttr<TypedAttrInterface>,
                           "what is written for cells outside a view that "
                           "sets no fill; 0 if absent">:$outside,
                       OptionalAttr<TileFlow_TeamAttr>:$team);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$source, "::mlir::Value":$dest,
                   CArg<"::mlir::TypedAttr", "{}">:$outside), [{
      build($_builder, $_state, source, dest, outside, /*team=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    $source `to` $dest (`outside` `(` $outside^ `)`)? (`team` $team^)? attr-dict `:` type($source) `,`
    type($dest)
  }];
  let hasVerifier = 1;
}

def TileFlow_ApplyOp : TileFlow_RegionOp<"apply",
    [IndexedRegionOpInterface, CollectiveOpInterface]> {
  let summary = "Runs its body once for each element of a shape";
  let description = [{
    The elements are spread over threads, so that each element of a fragment
    that the indices name is visited by a thread that holds it. The body is
    scalar code.

    ```mlir
    tileflow.apply (%i, %j) in (%c64, %c128) { ... }
    ```
  }];
  let arguments = (ins
    Arg<Variadic<Index>, "the shape">:$bounds,
    Arg<OptionalAttr<TileFlow_LayoutAttr>,
        "from planning: who visits each element">:$layout,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$bounds)>];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def TileFlow_ReduceOp : TileFlow_Op<"reduce",
    [AttrSizedOperandSegments, CollectiveOpInterface]> {
  let summary = "Folds a span along some of its axes";
  let description = [{
    The monoid is `add`, `mul`, `min` or `max`. The destination has the source's
    shape without the axes, or [1] if none is left. Inputs are first converted
    to its element type. Cells outside a view that sets no fill count as the
    identity, and a NaN propagates.

    With a `factor`, the products of the two sources are added. With `position`,
    `min` and `max` along one axis also give the lowest index of the result.

    ```mlir
    tileflow.reduce max accumulate %tile axes [1] to %top : !tile, !top
    tileflow.reduce add %x times(%y : !y) axes [0, 1] to %dot : !x, !dot
    ```
  }];
  let arguments = (ins
    Arg<TileFlow_Combiner, "the monoid">:$kind,
    Arg<AnySpan, "what is folded", [MemRead]>:$source,
    Arg<Optional<AnySpan>, "what multiplies it first", [MemRead]>:$factor,
    Arg<DenseI64ArrayAttr, "the axes that go">:$axes,
    Arg<AnySpan, "the result", [MemRead, MemWrite]>:$dest,
    Arg<Optional<AnySpan>, "where the result was", [MemWrite]>:$position,
    Arg<UnitAttr, "whether the destination's value is folded in">:$accumulate,
    Arg<UnitAttr, "from planning: each warp keeps a result of its own, along "
                  "one more, last, dimension">:$partial,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let builders = [
    OpBuilder<(ins "Combiner":$kind, "::mlir::Value":$source,
                   "::llvm::ArrayRef<int64_t>":$axes, "::mlir::Value":$dest,
                   CArg<"bool", "false">:$accumulate,
                   CArg<"::mlir::Value", "{}">:$factor,
                   CArg<"::mlir::Value", "{}">:$position), [{
      build($_builder, $_state, kind, source, factor, axes, dest, position,
            accumulate, /*partial=*/false, /*team=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    $kind (`accumulate` $accumulate^)? (`partial` $partial^)? $source
    (`times` `(` $factor^ `:` type($factor) `)`)? `axes` $axes `to` $dest
    (`position` `(` $position^ `:` type($position) `)`)? (`team` $team^)?
    attr-dict `:` type($source) `,` type($dest)
  }];
  let hasVerifier = 1;
}

def TileFlow_ScanOp : TileFlow_Op<"scan", [CollectiveOpInterface]> {
  let summary = "The running folds of a span along one axis";
  let description = [{
    Each element of the destination folds the source up to and including its
    own position, as `tileflow.reduce` would.

    ```mlir
    tileflow.scan add %x axis 1 to %sums : !x, !sums
    ```
  }];
  let arguments = (ins
    Arg<TileFlow_Combiner, "the monoid">:$kind,
    Arg<AnySpan, "what is folded", [MemRead]>:$source,
    Arg<I64Attr, "the axis">:$axis,
    Arg<AnySpan, "the result", [MemWrite]>:$dest,
    Arg<UnitAttr, "from planning: each warp starts afresh">:$partial,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let builders = [
    OpBuilder<(ins "Combiner":$kind, "::mlir::Value":$source, "int64_t":$axis,
                   "::mlir::Value":$dest), [{
      build($_builder, $_state, kind, source, axis, dest, /*partial=*/false,
            /*team=*/nullptr);
    }]>
  ];
  let assemblyFormat = [{
    $kind (`partial` $partial^)? $source `axis` $axis `to` $dest
    (`team` $team^)? attr-dict `:` type($source) `,` type($dest)
  }];
  let hasVerifier = 1;
}

def TileFlow_AllReduceOp : TileFlow_Op<"all_reduce", [CollectiveOpInterface]> {
  let summary = "Adds up the copies that threads hold of each element";
  let description = [{
    An `apply` over a larger shape leaves each thread its own partial sum in a
    fragment of lower rank. This gives all of them the total.

    ```mlir
    tileflow.all_reduce %row_sums : !tileflow.span<register f32 [64]>
    ```
  }];
  let arguments = (ins
    Arg<AnySpan, "the partial sums", [MemRead, MemWrite]>:$fragment,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let builders = [
    OpBuilder<(ins "::mlir::Value":$fragment), [{
      build($_builder, $_state, fragment, /*team=*/nullptr);
    }]>
  ];
  let assemblyFormat = "$fragment (`team` $team^)? attr-dict `:` type($fragment)";
  let hasVerifier = 1;
}

#endif // CROQ_TILEFLOW_FRAGMENTOPS_TD
