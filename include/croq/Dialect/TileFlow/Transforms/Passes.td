//===- Passes.td - Passes on tileflow IR -------------------*- tablegen -*-===//

#ifndef CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_TD
#define CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

// The base class, from Passes.h, refuses input that the pass cannot work on.
class TileFlow_Pass<string name, string base = "ProgramPass">
    : PassBase<"tileflow-" # name, base> {
  let dependentDialects = ["::mlir::arith::ArithDialect",
    "::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect", "::croq::tileflow::TileFlowDialect"];
}

//===----------------------------------------------------------------------===//
// Checks, in the order in which they run
//===----------------------------------------------------------------------===//

def LaunchHostFragments : TileFlow_Pass<"launch-host-fragments",
    "::mlir::OperationPass<::mlir::func::FuncOp>"> {
  let summary = "Makes a kernel of statements on fragments outside any";
  let description = [{
    The statements from a fragment's declaration to its last use become the body
    of one block, unless they hold a kernel or something that the host needs.
  }];
}

def CheckPlacement : TileFlow_Pass<"check-placement",
    "::mlir::OperationPass<::mlir::func::FuncOp>"> {
  let summary = "Checks that each op stands where it can run";
  let description = [{
    Shared, local and register memory exist in kernels only, and global memory
    is allocated on the host. Every span must lead back to a parameter or a
    buffer through view ops, and the target must have what the ops need.
  }];
}

def LowerShapes : TileFlow_Pass<"lower-shapes"> {
  let summary = "Turns tuples, grids and composed indices into arithmetic";
}

def FormLaunches : TileFlow_Pass<"form-launches"> {
  let summary = "Makes a launch of each outermost parallel region";
  let description = [{
    Resolves `auto` levels, checks how levels nest, and works out the number of
    threads. A block with no inner level gets as many as its collectives can use.
  }];
}

def ExpandEventCounters : TileFlow_Pass<"expand-event-counters"> {
  let summary = "Turns global and local events into counters";
  let description = [{
    A trigger adds 1, and a wait for a global event polls, between fences. A
    wait that only the waiter itself could end is an assertion.
  }];
}

def ResolveSelections : TileFlow_Pass<"resolve-selections"> {
  let summary = "Replaces each `tileflow.select` by an index or a branch";
  let description = [{
    Shared buffers become one array, which the index picks from. For any other
    spans, each statement that uses the selection is repeated for each choice.
  }];
}

def LowerFutureVariables : TileFlow_Pass<"lower-future-variables"> {
  let summary = "Turns future variables into rings, groups and events";
  let description = [{
    Variables that change places share a ring of buffers, and each holds a
    position in it. A data-flow analysis finds what may be in flight at each
    wait, and how many younger transfers the wait can leave alone.
  }];
}

def CheckFutures : TileFlow_Pass<"check-futures"> {
  let summary = "Checks that futures are consumed once, and in time";
  let description = [{
    Each future is waited for or bound to an event exactly once, and until then
    nothing touches what the work writes, or writes what it reads.
  }];
}

def CheckBounds : TileFlow_Pass<"check-bounds"> {
  let summary = "Discharges the obligations of indices, views and sizes";
  let description = [{
    Each obligation is proved, refuted with an error, checked on the host before
    the launch where that is exact, or else checked on the device, where a
    failure skips the access.
  }];
}

def CheckWindows : TileFlow_Pass<"check-windows"> {
  let summary = "Refuses parallel stores to overlapping windows";
  let description = [{
    This is an error where the step and the tile are static, and a check before
    the launch otherwise.
  }];
}

def InferEffects : TileFlow_Pass<"infer-effects"> {
  let summary = "Marks the parameters that are written, and those safe in place";
  let description = [{
    A written parameter may be the same array as one that is only read if no
    element of it is read after it is written.
  }];
}

//===----------------------------------------------------------------------===//
// Planning, in the order in which it runs
//===----------------------------------------------------------------------===//

def NormalizeTransfers : TileFlow_Pass<"normalize-transfers"> {
  let summary = "Leaves only plain transfers between views, in kernels";
  let description = [{
    Padding and transposition become views of the source, and a transfer on the
    host becomes a kernel. A copy that overlaps itself, or transposes within
    global memory, goes through a buffer.
  }];
}

def RelaxMath : TileFlow_Pass<"relax-math"> {
  let summary = "Lets kernels fuse and approximate their float arithmetic";
  let description = "It runs only with the pipeline's `fast-math` option.";
}

def PrivatizeBuffers : TileFlow_Pass<"privatize-buffers"> {
  let summary = "Gives each team its own implicit shared and global buffers";
}

def SpecializeVariants : TileFlow_Pass<"specialize-variants"> {
  let summary = "Splits each launch into a fast and a general variant";
  let description = [{
    The fast variant assumes a unit inner stride, and 16-byte alignment for the
    operands of transfers.
  }];
  let options = [
    Option<"keepGeneral", "keep-general", "bool", "true",
           "Keep the general variant; without it, the host code is unusable">
  ];
}

def WidenWindows : TileFlow_Pass<"widen-windows"> {
  let summary = "Extends imported windows to 16-byte boundaries";
  let description = [{
    A window with an unaligned origin or width is imported with a few more
    columns, so that `cp.async` and TMA can move it. Its users see a view.
  }];
}

def SpecializeWarps : TileFlow_Pass<"specialize-warps"> {
  let summary = "Gives the imports of pipelined loops to a producer";
  let description = [{
    Applies to a block that has a multiprocessor to itself, and whose pipelined
    loops import by TMA and multiply. One more thread issues the imports, as far
    ahead as the buffers allow, and events take the place of barriers. If all
    blocks have the same work, there is then one for each multiprocessor, which
    takes tile after tile.
  }];
}

def PipelineLoops : TileFlow_Pass<"pipeline-loops"> {
  let summary = "Overlaps the transfers of a loop with its compute";
  let description = [{
    Multiplies the buffers of each `tileflow.foreach` with a `pipeline`, starts
    imports early and lets exports finish late. Operands whose layout is known
    to suit TMA use it. A dependence that forbids the overlap is an error.
  }];
}

def AssignTeams : TileFlow_Pass<"assign-teams"> {
  let summary = "Records which threads carry out each statement";
  let description = [{
    Also records the threads that hold each fragment, and counts the arrivals of
    each event.
  }];
}

def ExpandCollectives : TileFlow_Pass<"expand-collectives", "TeamPass"> {
  let summary = "Rewrites reductions, scans and MMA in terms of fragments";
  let description = [{
    Operands in memory are walked tile by tile. Dot products and positions
    become `apply` regions and plain reductions. Each multiplication gets its
    instruction, and its operands are put where that needs them.
  }];
}

def AssignFragmentLayouts
    : TileFlow_Pass<"assign-fragment-layouts", "TeamPass"> {
  let summary = "Infers where each element of a fragment lives";
  let description = [{
    Layouts spread from the multiplications, or else from a coalesced default.
    Where two uses disagree, or warps must exchange partial results, the data
    goes through shared memory.
  }];
}

def LowerFutures : TileFlow_Pass<"lower-futures", "TeamPass"> {
  let summary = "Turns futures into groups and events";
}

def OverlapMultiplications : TileFlow_Pass<"overlap-multiplications"> {
  let summary = "Keeps a wgmma in flight from one iteration to the next";
  let description = [{
    Applies to a loop that only waits for data, multiplies, and frees or refills
    the buffer. The tensor cores then work through its waits.
  }];
}

def SynchronizeClusters : TileFlow_Pass<"synchronize-clusters", "TeamPass"> {
  let summary = "Keeps a block from reaching another too early or too late";
  let description = [{
    A multicast waits until every block of the cluster has come to it, unless the
    program's own cluster triggers pace it. No block exits while another may
    still write to it.
  }];
}

def ElectProducers : TileFlow_Pass<"elect-producers", "TeamPass"> {
  let summary = "Leaves a region that only issues TMA loads to one thread";
  let description = [{
    The other threads would have nothing to do but wait, and could fall a whole
    generation of an event behind.
  }];
}

def AssignSharedLayouts : TileFlow_Pass<"assign-shared-layouts"> {
  let summary = "Chooses panels and swizzles for shared buffers";
}

def StageStores : TileFlow_Pass<"stage-stores", "TeamPass"> {
  let summary = "Stores accumulators through shared memory and TMA";
  let description = [{
    The threads go on while the data leaves, and TMA minds the array's edges.
    Where shared memory is short, the columns go a few at a time.
  }];
}

def PlanSharedMemory : TileFlow_Pass<"plan-shared-memory"> {
  let summary = "Places buffers and events in shared memory";
  let description = "Buffers that are never live together share their bytes.";
}

def InsertBarriers : TileFlow_Pass<"insert-barriers", "TeamPass"> {
  let summary = "Inserts the barriers that program order needs";
  let description = [{
    A barrier goes between two statements unless the prover shows that no two
    threads touch the same element. It joins the fewest threads that will do.
  }];
}

def InsertProxyFences : TileFlow_Pass<"insert-proxy-fences", "TeamPass"> {
  let summary = "Shows ordinary stores to TMA and wgmma";
  let description = [{
    The threads that stored fence before they next synchronise.
  }];
}

def BalanceRegisters : TileFlow_Pass<"balance-registers", "TeamPass"> {
  let summary = "Moves registers from producer warpgroups to consumers";
  let description = [{
    Where an even share would be tight for the warpgroups that hold fragments,
    those that only issue TMA loads give up theirs.
  }];
}

def OrderBlocks : TileFlow_Pass<"order-blocks"> {
  let summary = "Runs blocks that read the same tiles at the same time";
  let description = [{
    Where the blocks of a row share one operand and those of a column another,
    the grid is walked in bands, so that both stay in the L2 cache.
  }];
}

#endif // CROQ_DIALECT_TILEFLOW_TRANSFORMS_PASSES_TD
