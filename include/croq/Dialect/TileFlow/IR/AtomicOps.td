//===- AtomicOps.td - Atomics, fences and counters ---------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_ATOMICOPS_TD
#define CROQ_TILEFLOW_ATOMICOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

defvar scalarOfSpan = "::llvm::cast<SpanTypeInterface>($_self).getScalarType()";

def TileFlow_AtomicOp : TileFlow_Op<"atomic", [AttrSizedOperandSegments,
    CollectiveOpInterface,
    TypesMatchWith<"the value is an element", "span", "value", scalarOfSpan>,
    TypesMatchWith<"the result is an element", "span", "result", scalarOfSpan>,
    OptionalTypesMatchWith<"the expected value is an element", "span",
                           "expected", scalarOfSpan>]> {
  let summary = "Updates one element atomically, and gives its old value";
  let description = [{
    It happens as often as a `tileflow.store` would, and all the threads that it
    stands for get the result. It orders no other access. With `if`, an exchange
    happens only where the element has the bits of that value.

    ```mlir
    %old = tileflow.atomic add %one, %counts[%bin] : !tileflow.span<shared i32 [16]>
    %was = tileflow.atomic exchange %one, %lock[%i] if %zero : !tileflow.span<global i32 [N]>
    ```
  }];
  let arguments = (ins
    Arg<TileFlow_AtomicKind, "the update">:$kind,
    Arg<AnyScalar, "the other operand">:$value,
    Arg<AnySpan, "the span", [MemWrite]>:$span,
    Arg<Variadic<Index>, "the element">:$indices,
    Arg<Optional<AnyScalar>, "what an exchange must find">:$expected,
    OptionalAttr<TileFlow_TeamAttr>:$team);
  let results = (outs AnyScalar:$result);
  let assemblyFormat = [{
    $kind $value `,` $span `[` $indices `]` (`if` $expected^)? (`team` $team^)?
    attr-dict `:` type($span)
  }];
  let hasVerifier = 1;
}

def TileFlow_FenceOp : TileFlow_Op<"fence"> {
  let summary = "Orders this thread's accesses, as other threads see them";
  let description = [{
    It waits for no one. The order holds for the threads of the block, or with
    `device` for all threads.

    ```mlir
    tileflow.fence device
    ```
  }];
  let arguments = (ins Arg<UnitAttr, "whether other blocks see it">:$device);
  let assemblyFormat = "(`device` $device^)? attr-dict";
}

def TileFlow_NamedBarrierOp : TileFlow_Op<"named_barrier"> {
  let summary = "Arrives at one of the hardware's barriers, by number";
  let description = [{
    Planning keeps its own barriers off the numbers that these may use, and does
    not count on the order that they give.

    ```mlir
    tileflow.named_barrier wait %id threads %count
    ```
  }];
  let arguments = (ins
    Arg<Index, "0 to 15">:$id,
    Arg<Index, "how many threads complete it; whole warps">:$threads,
    Arg<UnitAttr, "whether the thread waits for the others">:$wait);
  let assemblyFormat = "(`wait` $wait^)? $id `threads` $threads attr-dict";
}

def TileFlow_EventCountersOp : TileFlow_Op<"event.counters"> {
  let summary = "A new array of events in global or local memory";
  let description = [{
    Global events are one array for the call, and local ones one for each
    thread. A trigger counts as often as a store in its place would happen.

    ```mlir
    %done = tileflow.event.counters global "done" arrivals 4 : !tileflow.event<1>
    ```
  }];
  let arguments = (ins
    Arg<TileFlow_Storage, "`global` or `local`">:$storage,
    Arg<StrAttr, "the name in messages">:$name,
    Arg<UnitAttr, "whether generation 0 is complete">:$ready,
    Arg<I64Attr, "the triggers that complete a generation">:$arrivals);
  let results = (outs Res<TileFlow_EventType, "the events", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $storage $name (`ready` $ready^)? `arrivals` $arrivals attr-dict `:`
    qualified(type($result))
  }];
  let hasVerifier = 1;
}

#endif // CROQ_TILEFLOW_ATOMICOPS_TD
