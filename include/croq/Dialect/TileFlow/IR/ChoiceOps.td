//===- ChoiceOps.td - Spans and futures picked late --------*- tablegen -*-===//
//
// The check stage replaces these, so that later passes can follow each span to
// its buffer.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_TILEFLOW_CHOICEOPS_TD
#define CROQ_TILEFLOW_CHOICEOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TileFlow_SelectSpanOp : TileFlow_Op<"select", [NoMemoryEffect]> {
  let summary = "One of several spans";
  let description = [{
    The spans have one storage, element type and shape. The index counts from 0,
    and must be in range.

    ```mlir
    %next = tileflow.select %parity of %even, %odd : !buffer, !buffer -> !buffer
    ```
  }];
  let arguments = (ins Arg<Index, "which">:$index,
                       Arg<Variadic<AnySpan>, "the choices">:$spans);
  let results = (outs AnySpan:$result);
  let assemblyFormat = [{
    $index `of` $spans attr-dict `:` type($spans) `->` type($result)
  }];
  let hasVerifier = 1;
}

def TileFlow_FutureVariableOp : TileFlow_Op<"future.variable"> {
  let summary = "A variable that holds a transfer; at first none";
  let description = [{
    Each variable owns the `implicit` buffer of the transfer that it holds, and
    a rotation passes that on. A transfer that is not waited for completes
    before anything touches its operands, before the variable takes another,
    and at the end of the variable's block.

    ```mlir
    %next = tileflow.future.variable "next"
    ```
  }];
  let arguments = (ins Arg<StrAttr, "the name in messages">:$name);
  let results = (outs Res<TileFlow_FutureVariableType, "the variable",
                          [MemAlloc]>:$result);
  let assemblyFormat = "$name attr-dict";
}

def TileFlow_FutureAssignOp : TileFlow_Op<"future.assign"> {
  let summary = "Makes a variable hold the transfer just before it";
  let description = [{
    ```mlir
    tileflow.future.assign %next, %buffer after(%f : !future) : !buffer
    ```
  }];
  let arguments = (ins
    Arg<TileFlow_FutureVariableType, "the variable">:$variable,
    Arg<AnySpan, "the transfer's destination">:$data,
    Arg<Optional<AnyFuture>, "its future, which this consumes">:$future);
  let assemblyFormat = [{
    $variable `,` $data (`after` `(` $future^ `:` type($future) `)`)? attr-dict
    `:` type($data)
  }];
  let hasVerifier = 1;
}

def TileFlow_FutureWaitOp : TileFlow_Op<"future.wait"> {
  let summary = "Waits for the transfer that a variable holds, if any";
  let arguments = (ins
    Arg<TileFlow_FutureVariableType, "the variable">:$variable);
  let assemblyFormat = "$variable attr-dict";
}

def TileFlow_FutureRotateOp : TileFlow_Op<"future.rotate"> {
  let summary = "Gives each variable what the next one held";
  let description = [{
    The last gets what the first held. One block declares them all.

    ```mlir
    tileflow.future.rotate %current, %next
    ```
  }];
  let arguments = (ins
    Arg<Variadic<TileFlow_FutureVariableType>, "two or more">:$variables);
  let assemblyFormat = "$variables attr-dict";
  let hasVerifier = 1;
}

def TileFlow_FutureDataOp : TileFlow_Op<"future.data"> {
  let summary = "The destination of the transfer that a variable holds now";
  let arguments = (ins
    Arg<TileFlow_FutureVariableType, "the variable", [MemRead]>:$variable);
  let results = (outs AnySpan:$result);
  let assemblyFormat = "$variable attr-dict `:` type($result)";
}

#endif // CROQ_TILEFLOW_CHOICEOPS_TD
