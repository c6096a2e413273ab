//===- TransformOps.td - Systolic requests in a script -----*- tablegen -*-===//

#ifndef CROQ_SYSTOLIC_TRANSFORMOPS_TD
#define CROQ_SYSTOLIC_TRANSFORMOPS_TD

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class TileFlow_TransformOp<string mnemonic>
    : Op<Transform_Dialect, "tileflow." # mnemonic,
         [DeclareOpInterfaceMethods<TransformOpInterface>,
          DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]>;

def TileFlowUnfoldOp : TileFlow_TransformOp<"unfold"> {
  let summary = "Asks for the iterations of loops to be processing elements";
  let description = [{
    It only records the request, as a `tileflow.unfold` in each loop, so all
    handles stay valid. The result is a handle to those ops. It fails
    silenceably on a payload that is no `affine.for` or `scf.for`.

    ```mlir
    %pes = transform.tileflow.unfold %loop factor 8
        : (!transform.any_op) -> !transform.any_op
    ```
  }];
  let arguments = (ins
    Arg<TransformHandleTypeInterface, "the loops">:$loop,
    Arg<OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>,
        "the number of PEs; one for each iteration if absent">:$factor);
  let results = (outs TransformHandleTypeInterface:$result);
  let assemblyFormat = [{
    $loop (`factor` $factor^)? attr-dict `:` functional-type(operands, results)
  }];
}

def TileFlowToOp : TileFlow_TransformOp<"to"> {
  let summary = "Asks for a buffer to reach the processing elements in one way";
  let description = [{
    It only records the request, as a `tileflow.to`, and gives a handle to that.
    Without `pes`, the buffer is forwarded along the unfolded loop. With it, the
    listed PEs are fed from memory, or if the source is the result of another
    `to`, by the PEs which that one lists.

    ```mlir
    %first = transform.tileflow.to %buffer, %array pes [0]
        : (!transform.any_value, !transform.any_op) -> !transform.any_op
    %second = transform.tileflow.to %first, %array pes [1]
        : (!transform.any_op, !transform.any_op) -> !transform.any_op
    ```
  }];
  let arguments = (ins
    Arg<AnyTypeOf<[TransformValueHandleTypeInterface,
                   TransformHandleTypeInterface]>,
        "for each array, a buffer or the result of another `to`">:$source,
    Arg<TransformHandleTypeInterface, "the result of an `unfold`">:$array,
    Arg<OptionalAttr<DenseI64ArrayAttr>, "the PEs that get it">:$pes);
  let results = (outs TransformHandleTypeInterface:$result);
  let assemblyFormat = [{
    $source `,` $array (`pes` $pes^)? attr-dict `:`
    functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

#endif // CROQ_SYSTOLIC_TRANSFORMOPS_TD
