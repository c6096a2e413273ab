//===- KernelOps.td - Launch options, the grid, printing ---*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_KERNELOPS_TD
#define CROQ_TILEFLOW_KERNELOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class TileFlow_LaunchLimit<string description>
    : Arg<OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>, description>;

def TileFlow_LaunchOptionsOp
    : TileFlow_Op<"launch_options", [MemoryEffects<[MemWrite]>]> {
  let summary = "How the kernel around it is compiled and launched";
  let description = [{
    A kernel has at most one, outside its loops and branches.
    A launch on a stream follows the work that the call has enqueued
    so far, and what the call does later follows it. If it is `async`, other
    `async` launches do not, and nor does the caller's own stream.

    ```mlir
    tileflow.launch_options stream %s async cooperative max_registers 64
    ```
  }];
  let arguments = (ins
    Arg<Optional<I64>, "a CUstream, from outside the kernel">:$stream,
    Arg<UnitAttr, "whether it may run beside other launches">:$async,
    Arg<UnitAttr, "whether all blocks run at once">:$cooperative,
    TileFlow_LaunchLimit<"the most threads of a block">:$max_threads,
    TileFlow_LaunchLimit<"how many blocks should fit an SM">:$min_blocks,
    TileFlow_LaunchLimit<"the most blocks of a cluster">:$max_cluster,
    TileFlow_LaunchLimit<"the most registers of a thread">:$max_registers);
  let assemblyFormat = [{
    oilist(`stream` $stream | `async` $async | `cooperative` $cooperative
           | `max_threads` $max_threads | `min_blocks` $min_blocks
           | `max_cluster` $max_cluster | `max_registers` $max_registers)
    attr-dict
  }];
  let extraClassDeclaration = [{
    /// Those of `kernel`, a `parallel` or a `launch`; null if it has none.
    static LaunchOptionsOp find(::mlir::Operation *kernel);
  }];
  let hasVerifier = 1;
}

def TileFlow_MultiprocessorsOp : TileFlow_Op<"multiprocessors", [Pure]> {
  let summary = "How many multiprocessors the device has, on the host";
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}

def TileFlow_GridBarrierOp : TileFlow_Op<"grid_barrier"> {
  let summary = "Waits for all blocks, and orders their memory accesses";
  let description = [{
    It needs a cooperative launch, and every thread of every block must reach it.
    `tileflow-form-launches` puts a block's barrier on each side of it, and from
    then on it concerns only the first thread of each block.

    ```mlir
    tileflow.grid_barrier
    ```
  }];
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def TileFlow_SynchronizeOp : TileFlow_Op<"synchronize"> {
  let summary = "Has the host wait for the call's launches, on all streams";
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def TileFlow_PrintOp : TileFlow_Op<"print",
    [CollectiveOpInterface, MemoryEffects<[MemWrite]>]> {
  let summary = "Writes text and numbers to standard output";
  let description = [{
    In the text, `{}` stands for the next value, `{u}` for the next one as an
    unsigned integer, and `{{` for a brace. Like a store, it happens once for
    each instance of the level that it is in, or of a finer one on which its
    values depend. On the host, it first waits for the device.

    ```mlir
    tileflow.print "row {} sums to {}\n" (%i, %sum : index, f64)
    ```
  }];
  let arguments = (ins
    Arg<StrAttr, "the text">:$text,
    Arg<Variadic<AnyTypeOf<[I1, I64, Index, F64]>>, "what it shows">:$values,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let assemblyFormat = [{
    $text (` ` `(` $values^ `:` type($values) `)`)? (`team` $team^)? attr-dict
  }];
  let extraClassDeclaration = [{
    /// CUDA's printf takes no more.
    static constexpr unsigned kMaxValues = 32;
    /// The text as a format for printf, in which a truth value is a string.
    /// Fails if the text and the values do not match.
    ::mlir::FailureOr<std::string> getPrintfFormat();
  }];
  let hasVerifier = 1;
}

#endif // CROQ_TILEFLOW_KERNELOPS_TD
