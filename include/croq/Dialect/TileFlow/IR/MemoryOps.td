//===- MemoryOps.td - From spans to addresses --------------*- tablegen -*-===//
//
// Planning and lowering make these ops; front ends have no need of them. They
// apply to whole parameters and buffers, not to views.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_TILEFLOW_MEMORYOPS_TD
#define CROQ_TILEFLOW_MEMORYOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TileFlow_StrideOp : TileFlow_Op<"stride", [Pure]> {
  let summary = "One stride of a span, in elements";
  let arguments = (ins Arg<AnySpan, "the span">:$span,
                       Arg<I64Attr, "the dimension">:$dim);
  let results = (outs Index:$result);
  let assemblyFormat = "$span `,` $dim attr-dict `:` type($span)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TileFlow_MemoryOp : TileFlow_Op<"memory", [Pure, InferTypeOpAdaptor]> {
  let summary = "The memory that holds a span, as a flat memref";
  let description = [{
    The memref starts at the span's lowest address. That of a fragment holds
    the thread's own registers. Booleans and 8-bit floats are held as `i8`.

    ```mlir
    %m = tileflow.memory %a : !tileflow.span<global f16 [M, K]> -> memref<?xf16, 1>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "the span">:$span);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$span attr-dict `:` type($span) `->` type($result)";
}

def TileFlow_OffsetOp : TileFlow_Op<"offset", [Pure]> {
  let summary = "Where a span's first element is in its `tileflow.memory`";
  let description = "It is 0 unless a stride is negative.";
  let arguments = (ins Arg<AnySpan, "the span">:$span);
  let results = (outs Index:$result);
  let assemblyFormat = "$span attr-dict `:` type($span)";
  let hasFolder = 1;
}

def TileFlow_HasLayoutOp : TileFlow_Op<"has_layout", [Pure]> {
  let summary = "Whether a span suits the fast variant of a kernel";
  let description = [{
    True if the last stride is 1, every extent is from 1 to 2^31 - 513, and
    `alignment` bytes divide the address and all other strides, which are at
    least a row and below 2^40 bytes. With 16 bytes, TMA takes the span. The
    stride of a dimension of extent 1 does not matter.

    ```mlir
    %ok = tileflow.has_layout %a align 16 : !tileflow.span<global f16 [M, K]>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "the span">:$span,
                       Arg<I64Attr, "a power of two">:$alignment);
  let results = (outs I1:$result);
  let assemblyFormat = "$span `align` $alignment attr-dict `:` type($span)";
  let hasVerifier = 1;
}

def TileFlow_AssumeLayoutOp : TileFlow_Op<"assume_layout", [NoMemoryEffect]> {
  let summary = "A span of which `tileflow.has_layout` holds";
  let description = [{
    ```mlir
    %fast = tileflow.assume_layout %a : !tileflow.span<global f16 [M, K]>
        to !tileflow.span<global f16 [M, K], strides [?, 1], align 16>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "the span">:$base);
  let results = (outs AnySpan:$result);
  let assemblyFormat = "$base attr-dict `:` type($base) `to` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static constexpr int64_t kMaxExtent = (int64_t{1} << 31) - 1;
  }];
}

def TileFlow_TensorMapOp : TileFlow_Op<"tensor_map", [SameVariadicOperandSize,
    MemoryEffects<[MemWrite]>]> {
  let summary = "Describes an array to TMA, on the host";
  let description = [{
    The array starts at the first element of `span`. An array that breaks a
    tensor-map rule ends the call. The result points at the map, which a kernel
    takes by value.

    ```mlir
    %map = tileflow.tensor_map "a" %a shape [%m, %k] strides [%pitch, %c1]
        box [128, 64] swizzle 128 : !tileflow.span<global f16 [M, K]> -> !llvm.ptr
    ```
  }];
  let arguments = (ins
    Arg<StrAttr, "the array's name in messages">:$name,
    Arg<AnySpan, "the memory">:$span,
    Arg<Variadic<Index>, "the extents, outermost first">:$shape,
    Arg<Variadic<Index>, "the strides, in elements">:$strides,
    Arg<DenseI64ArrayAttr, "what one instruction moves">:$box,
    Arg<I64Attr, "0, 32, 64 or 128 bytes">:$swizzle,
    Arg<UnitAttr, "whether TMA writes the array">:$store);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    (`store` $store^)? $name $span `shape` ` ` `[` $shape `]` `strides` ` ` `[`
    $strides `]` `box` $box `swizzle` $swizzle attr-dict `:` type($span) `->`
    type($result)
  }];
  let hasVerifier = 1;
}

#endif // CROQ_TILEFLOW_MEMORYOPS_TD
