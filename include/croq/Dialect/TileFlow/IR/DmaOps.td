//===- DmaOps.td - Transfers, futures and events -----------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_DMAOPS_TD
#define CROQ_TILEFLOW_DMAOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// A transfer is complete when the op is, unless it gives a future or is grouped.
class TileFlow_TransferOp<string mnemonic, string engine, dag extra = (ins),
                          string prefix = "", string suffix = "">
    : TileFlow_Op<mnemonic, [CollectiveOpInterface, TransferOpInterface]> {
  let arguments = !con(
    (ins Arg<AnySpan, "what is read", [MemRead]>:$source,
         Arg<AnySpan, "what is written", [MemWrite]>:$dest),
    extra,
    (ins Arg<OptionalAttr<I64Attr>, "of the shared side, in bytes">:$swizzle,
         Arg<UnitAttr, "completed by `dma.wait_group`">:$grouped,
         OptionalAttr<TileFlow_TeamAttr>:$team));
  let results = (outs Optional<AnyFuture>:$future);
  let assemblyFormat = "(`grouped` $grouped^)? " # prefix # " $source `to` $dest "
    # suffix # [{ (`swizzle` $swizzle^)? (`team` $team^)? attr-dict
    `:` type($source) `,` type($dest) (`->` type($future)^)?
  }];
  let extraClassDeclaration = "static Engine getEngine() { return Engine::"
    # engine # "; }";
}

class TileFlow_PlainTransferOp<string mnemonic, string engine,
                               dag extra = (ins), string suffix = "">
    : TileFlow_TransferOp<mnemonic, engine, extra, "", suffix> {
  let builders = [
    OpBuilder<(ins "::mlir::Value":$source, "::mlir::Value":$dest,
                   CArg<"bool", "false">:$withFuture), [{
      $_state.addOperands({source, dest});
      if (withFuture)
        $_state.addTypes(FutureType::get(
            getEngine(), ::llvm::cast<SpanTypeInterface>(dest.getType())));
    }]>
  ];
}

def TileFlow_CopyOp : TileFlow_PlainTransferOp<"dma.copy", "Dma"> {
  let summary = "Copies a span";
  let description = [{
    Where the shapes differ it moves their overlap, and fills the rest of a
    shared or local destination.

    ```mlir
    %f = tileflow.dma.copy %tile to %buffer : !tile, !buffer
        -> !tileflow.future<dma, !buffer>
    ```
  }];
}

def TileFlow_TransposeOp : TileFlow_TransferOp<"dma.transpose", "Dma",
    (ins Arg<DenseI64ArrayAttr, "the source dimension of each">:$permutation),
    "", "`permutation` $permutation"> {
  let summary = "Copies a span, permuting its dimensions";
  let description = [{
    Dimension `i` of the destination is dimension `permutation[i]` of the source.

    ```mlir
    tileflow.dma.transpose %tile to %buffer permutation [1, 0] : !tile, !buffer
    ```
  }];
}

def TileFlow_PadOp : TileFlow_TransferOp<"dma.pad", "Dma",
    (ins Arg<DenseI64ArrayAttr, "the padding before">:$low,
         Arg<DenseI64ArrayAttr, "the padding after">:$high,
         Arg<TypedAttrInterface, "the value of the padding">:$value),
    "", "`low` $low `high` $high `value` `(` $value `)`"> {
  let summary = "Copies a span into the middle of a larger one";
  let description = [{
    ```mlir
    tileflow.dma.pad %tile to %buffer low [1, 0] high [1, 2] value(0.5 : f32)
        : !tile, !buffer
    ```
  }];
  let hasVerifier = 1;
}

def TileFlow_AtomicCopyOp : TileFlow_TransferOp<"dma.atomic", "Dma",
    (ins Arg<TileFlow_Combiner, "how elements combine">:$kind), "$kind"> {
  let summary = "Combines a span into another, each element atomically";
  let description = [{
    The destination is in global or shared memory, and may overlap those of
    other threads and blocks.

    ```mlir
    tileflow.dma.atomic add %frame to %window : !frame, !window
    ```
  }];
  let hasVerifier = 1;
}

def TileFlow_TmaLoadOp : TileFlow_PlainTransferOp<"tma.load", "TmaLoad",
    (ins Arg<OptionalAttr<TileFlow_Eviction>, "when L2 drops the data">:$evict,
         Arg<UnitAttr, "whether the cluster shares the load">:$multicast),
    "(`evict` $evict^)? (`multicast` $multicast^)?"> {
  let summary = "Copies from global to shared memory with TMA";
  let description = [{
    With `multicast`, the first block of a cluster loads its source, and every
    block of the cluster receives that.

    ```mlir
    %f = tileflow.tma.load %tile to %buffer swizzle 128 : !tile, !buffer
        -> !tileflow.future<tma_load, !buffer>
    ```
  }];
  let hasVerifier = 1;
}

def TileFlow_TmaStoreOp : TileFlow_PlainTransferOp<"tma.store", "TmaStore"> {
  let summary = "Copies from shared to global memory with TMA";
  let description = [{
    Where TMA could write past the end of a row, ordinary stores do the work.
  }];
  let hasVerifier = 1;
}

def TileFlow_WaitOp : TileFlow_Op<"wait"> {
  let summary = "Waits for futures";
  let description = [{
    Each future is waited for, or bound to an event, exactly once.

    ```mlir
    tileflow.wait %f : !tileflow.future<dma, !buffer>
    ```
  }];
  let arguments = (ins Arg<Variadic<AnyFuture>, "what must complete">:$futures);
  let assemblyFormat = "$futures attr-dict `:` type($futures)";
  let hasVerifier = 1;
}

def TileFlow_CommitOp : TileFlow_Op<"dma.commit"> {
  let summary = "Closes a group of asynchronous work";
  let description = [{
    The group, possibly empty, holds the `grouped` ops that this thread gave
    the engine since the last commit.

    ```mlir
    tileflow.dma.commit dma
    ```
  }];
  let arguments = (ins Arg<TileFlow_Engine, "whose work">:$engine);
  let assemblyFormat = "$engine attr-dict";
  let hasVerifier = 1;
}

// The write effect keeps alive a wait that names no written span.
def TileFlow_WaitGroupOp : TileFlow_Op<"dma.wait_group",
    [AttrSizedOperandSegments, CollectiveOpInterface,
     MemoryEffects<[MemWrite]>]> {
  let summary = "Waits until at most `pending` groups are in flight";
  let description = [{
    The spans say which accesses are known to be complete afterwards.

    ```mlir
    tileflow.dma.wait_group dma pending 1 writes(%slot : !buffer)
    ```
  }];
  let arguments = (ins
    Arg<TileFlow_Engine, "whose work">:$engine,
    Arg<ConfinedAttr<I64Attr, [IntNonNegative]>, "groups left">:$pending,
    Arg<Variadic<AnySpan>, "what the work read", [MemRead]>:$reads,
    Arg<Variadic<AnySpan>, "what the work wrote", [MemWrite]>:$writes,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let assemblyFormat = [{
    $engine `pending` $pending (`reads` `(` $reads^ `:` type($reads) `)`)?
    (`writes` `(` $writes^ `:` type($writes) `)`)? (`team` $team^)? attr-dict
  }];
  let hasVerifier = 1;
}

def TileFlow_EventAllocOp : TileFlow_Op<"event.alloc",
    [DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "A new array of events, one per block";
  let description = [{
    A generation of an event completes when every thread that can trigger it
    has. With `ready`, the first generation is complete from the start.

    ```mlir
    %drained = tileflow.event.alloc "drained" ready : !tileflow.event<4>
    ```
  }];
  let arguments = (ins
    Arg<OptionalAttr<StrAttr>, "the name in messages">:$name,
    Arg<UnitAttr, "whether generation 0 is complete">:$ready,
    Arg<OptionalAttr<DenseI64ArrayAttr>,
        "the arrivals that complete each slot; inferred if absent">:$arrivals,
    Arg<Optional<Index>, "from planning: the byte in shared memory">:$offset);
  let results = (outs Res<TileFlow_EventType, "the events", [MemAlloc]>:$result);
  let assemblyFormat = [{
    ($name^)? (`ready` $ready^)? (`arrivals` $arrivals^)? (`at` $offset^)?
    attr-dict `:` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def TileFlow_EventWaitOp : TileFlow_Op<"event.wait"> {
  let summary = "Waits for a generation of an event";
  let description = [{
    With `cyclic`, the index counts generations around the ring: it names slot
    `index % N` and generation `index / N`. Otherwise it is a slot, and each
    wait of a thread takes the slot's next generation.

    ```mlir
    tileflow.event.wait cyclic %loaded[%k] : !tileflow.event<4>
    ```
  }];
  let arguments = (ins Arg<TileFlow_EventType, "the events">:$event,
                       Arg<Index, "the slot or the order">:$index,
                       Arg<UnitAttr, "whether `index` is an order">:$cyclic);
  let assemblyFormat = [{
    (`cyclic` $cyclic^)? $event `[` $index `]` attr-dict `:`
    qualified(type($event))
  }];
}

def TileFlow_EventTriggerOp : TileFlow_Op<"event.trigger",
    [CollectiveOpInterface]> {
  let summary = "Arrives at an event";
  let description = [{
    With futures, which come from `tma.load`, it does not block: the team
    arrives once, and the generation completes when the data has come too.

    ```mlir
    tileflow.event.trigger cyclic %loaded[%k] after(%f : !future) : !tileflow.event<4>
    ```
  }];
  let arguments = (ins Arg<TileFlow_EventType, "the events">:$event,
                       Arg<Index, "the slot or the order">:$index,
                       Arg<UnitAttr, "whether `index` is an order">:$cyclic,
                       Arg<Variadic<AnyFuture>, "what is bound">:$futures,
                       OptionalAttr<TileFlow_TeamAttr>:$team,
                       Arg<UnitAttr, "whether it arrives in every block of "
                                     "the cluster">:$cluster);
  let assemblyFormat = [{
    (`cluster` $cluster^)? (`cyclic` $cyclic^)? $event `[` $index `]`
    (`after` `(` $futures^ `:` type($futures) `)`)? (`team` $team^)? attr-dict
    `:` qualified(type($event))
  }];
  let hasVerifier = 1;
}

#endif // CROQ_TILEFLOW_DMAOPS_TD
