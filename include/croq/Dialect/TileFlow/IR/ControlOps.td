//===- ControlOps.td - Parallel levels, loops and barriers -*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_CONTROLOPS_TD
#define CROQ_TILEFLOW_CONTROLOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class TileFlow_RegionOp<string mnemonic, list<Trait> traits = []>
    : TileFlow_Op<mnemonic, !listconcat(traits,
          [SingleBlock, NoTerminator, RecursiveMemoryEffects])> {
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
}

def TileFlow_ParallelOp
    : TileFlow_RegionOp<"parallel", [IndexedRegionOpInterface]> {
  let summary = "Runs its body once for each index, at the same time";
  let description = [{
    The outermost one is a kernel. Levels nest in the order `block`, `group4`
    (128 threads) or `group` (32 threads), `thread`. `auto` levels follow from
    the depth of the nest: one is threads, two are blocks and threads, three are
    blocks, groups and threads. Block indices are the grid's x, y and z; in the
    others the last index varies fastest.

    A `cluster` level may stand around the `block` level. It adds no blocks, but
    groups neighbouring ones, and its indices are a block's place in its group.

    ```mlir
    tileflow.parallel block (%row, %column) in (%rows, %columns) {
      tileflow.parallel thread (%t) in (%c128) { ... }
    }
    ```
  }];
  let arguments = (ins Arg<TileFlow_Level, "the level">:$level,
                       Arg<Variadic<Index>, "the index bounds">:$bounds);
  let builders = [OpBuilder<(ins "Level":$level, "::mlir::ValueRange":$bounds)>];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def TileFlow_ForeachOp : TileFlow_RegionOp<"foreach",
    [AttrSizedOperandSegments, IndexedRegionOpInterface]> {
  let summary = "A nest of loops, the last index innermost";
  let description = [{
    Indices start at 0 and step by 1 unless `from` and `step` say otherwise.
    Steps are positive.

    ```mlir
    tileflow.foreach (%i, %j) in (%m, %n) { ... }
    tileflow.foreach (%k) in (%n) from (%c1) step (%c2) pipeline <ring, 3> { ... }
    ```
  }];
  let arguments = (ins
    Arg<Variadic<Index>, "the exclusive upper bounds">:$bounds,
    Arg<Variadic<Index>, "the first values, or none">:$starts,
    Arg<Variadic<Index>, "the steps, or none">:$steps,
    Arg<OptionalAttr<TileFlow_PipelineAttr>, "how to buffer">:$pipeline,
    Arg<OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>,
        "how often to unroll the innermost loop">:$unroll);
  let builders = [
    OpBuilder<(ins "::mlir::ValueRange":$bounds,
                   CArg<"::mlir::ValueRange", "{}">:$starts,
                   CArg<"::mlir::ValueRange", "{}">:$steps)>
  ];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def TileFlow_InThreadsOp
    : TileFlow_RegionOp<"inthreads", [NoRegionArguments]> {
  let summary = "A region for the threads in which a condition holds";
  let description = [{
    Its effects are ordered against the statements around it. `async` regions
    run side by side, ordered against each other by events alone.

    ```mlir
    tileflow.inthreads async %is_producer { ... }
    ```
  }];
  let arguments = (ins Arg<I1, "which threads enter">:$condition,
                       Arg<UnitAttr, "whether others go on">:$async);
  let builders = [OpBuilder<(ins "::mlir::Value":$condition, "bool":$async)>];
  let assemblyFormat = [{
    (`async` $async^)? $condition attr-dict-with-keyword $region
  }];
  let hasVerifier = 1;
}

def TileFlow_BarrierOp : TileFlow_Op<"barrier"> {
  let summary = "Waits for other threads, and orders their memory accesses";
  let description = [{
    It joins the threads of one instance of `level` that the enclosing
    `inthreads` regions let in.

    ```mlir
    tileflow.barrier block
    ```
  }];
  let arguments = (ins
    Arg<TileFlow_Level, "how far it reaches">:$level,
    Arg<OptionalAttr<I64Attr>, "from planning: the named barrier of the first "
                               "instance; absent for a whole block">:$id,
    Arg<OptionalAttr<I64Attr>, "from planning: how many threads wait, or for a "
                               "`group` the mask of their lanes">:$threads);
  let builders = [
    OpBuilder<(ins "Level":$level), [{
      build($_builder, $_state, level, /*id=*/nullptr, /*threads=*/nullptr);
    }]>
  ];
  let assemblyFormat = "$level (`id` $id^)? (`threads` $threads^)? attr-dict";
  let hasVerifier = 1;
}

def TileFlow_ProxyFenceOp : TileFlow_Op<"proxy_fence"> {
  let summary = "Shows this thread's stores to TMA and wgmma";
  let arguments = (ins
    Arg<UnitAttr, "whether global memory is covered too">:$global);
  let assemblyFormat = "(`global` $global^)? attr-dict";
}

def TileFlow_SetRegistersOp : TileFlow_Op<"set_registers"> {
  let summary = "Changes how many registers each thread of a warpgroup has";
  let description = [{
    An increase waits until other warpgroups of the block have given up enough.

    ```mlir
    tileflow.set_registers increase 232
    ```
  }];
  let arguments = (ins
    Arg<ConfinedAttr<I64Attr, [IntMinValue<24>, IntMaxValue<256>]>,
        "a multiple of 8">:$count,
    Arg<UnitAttr, "whether that is more than before">:$increase);
  let assemblyFormat = "(`increase` $increase^)? $count attr-dict";
  let hasVerifier = 1;
}

def TileFlow_LaunchOp : TileFlow_RegionOp<"launch",
    [AttrSizedOperandSegments, IndexedRegionOpInterface,
     AutomaticAllocationScope]> {
  let summary = "A kernel, with its launch configuration";
  let description = [{
    Planning makes one from each outermost `tileflow.parallel`. Every thread of
    every block runs the body.

    ```mlir
    tileflow.launch fast "gemm" (%x, %y) in (%rows, %columns)
        threads %c384 shared %bytes { ... }
    ```
  }];
  let arguments = (ins
    Arg<TileFlow_Variant, "which image holds the kernel">:$variant,
    Arg<StrAttr, "the kernel's name">:$name,
    Arg<Variadic<Index>, "the grid">:$bounds,
    Arg<Index, "the threads of a block">:$threads,
    Arg<Optional<Index>, "the bytes of shared memory">:$sharedBytes,
    Arg<OptionalAttr<DenseI64ArrayAttr>,
        "the blocks of a cluster, along x, y and z">:$cluster);
  let builders = [
    OpBuilder<(ins "::llvm::StringRef":$name, "::mlir::ValueRange":$bounds,
                   "::mlir::Value":$threads)>
  ];
  let extraClassDeclaration = [{
    int64_t getClusterSize() {
      return getCluster() ? ::llvm::product_of(*getCluster()) : 1;
    }
  }];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

#endif // CROQ_TILEFLOW_CONTROLOPS_TD
