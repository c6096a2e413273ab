//===- FragmentOps.td - Fragments and tensor cores ---------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_FRAGMENTOPS_TD
#define CROQ_TILEFLOW_FRAGMENTOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TileFlow_MmaOp : TileFlow_Op<"mma", [CollectiveOpInterface]> {
  let summary = "Adds a matrix product to an accumulator";
  let description = [{
    The accumulator is an [M, N] fragment. `a` is [M, K] if `row` and [K, M] if
    `col`; `b` is [N, K] if `row` and [K, N] if `col`.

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
    Arg<UnitAttr, "completed by `dma.wait_group`">:$grouped,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let results = (outs Optional<AnyFuture>:$future);
  let assemblyFormat = [{
    (`grouped` $grouped^)? $aMajor $a `,` $bMajor $b `into` $accumulator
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
    This is `mma.store` and `mma.load`. The shapes are the same.

    ```mlir
    tileflow.fragment.copy %acc to %tile
        : !tileflow.span<register f32 [64, 128]>, !tileflow.span<global f16 [64, 128]>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "what is read", [MemRead]>:$source,
                       Arg<AnySpan, "what is written", [MemWrite]>:$dest,
                       OptionalAttr<TileFlow_TeamAttr>:$team);
  let assemblyFormat = [{
    $source `to` $dest (`team` $team^)? attr-dict `:` type($source) `,`
    type($dest)
  }];
  let hasVerifier = 1;
}

#endif // CROQ_TILEFLOW_FRAGMENTOPS_TD
