//===- MemRefOps.td - Between spans and memrefs ------------*- tablegen -*-===//
//
// For other compilers. These ops have a header of their own, since
// `convert-memref-to-tileflow` removes them before any other pass runs.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_TILEFLOW_MEMREFOPS_TD
#define CROQ_TILEFLOW_MEMREFOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"

def TileFlow_FromMemRefOp : TileFlow_Op<"from_memref",
    [Pure, InferTypeOpAdaptor, ViewLikeOpInterface]> {
  let summary = "A memref's elements, as a span";
  let description = [{
    Nothing is copied. The memref may have any strides, and its memory space
    gives the storage: none for `host`, 1 for `global`, 3 for `shared` and 5 for
    `local`, or the same as a `#gpu.address_space`.

    ```mlir
    %a = tileflow.from_memref %m : memref<?x64xf32, strided<[?, 2]>, 1>
    ```
  }];
  let arguments = (ins Arg<AnyMemRef, "the memref">:$source);
  let results = (outs AnySpan:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
  }];
}

def TileFlow_ToMemRefOp : TileFlow_Op<"to_memref", [Pure, ViewLikeOpInterface]> {
  let summary = "A span's elements, as a memref";
  let description = [{
    Nothing is copied. The memref has the span's shape, element type and
    storage. Its indices mean what the span's do, whatever layout it states.

    ```mlir
    %m = tileflow.to_memref %buffer
        : !tileflow.span<shared f32 [16, 16]> to memref<16x16xf32, 3>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "the span">:$source);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getViewSource() { return getSource(); }
  }];
}

#endif // CROQ_TILEFLOW_MEMREFOPS_TD
