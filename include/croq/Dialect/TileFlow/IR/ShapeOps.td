//===- ShapeOps.td - Extents, tuples and assertions --------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_SHAPEOPS_TD
#define CROQ_TILEFLOW_SHAPEOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TileFlow_ExtentOp : TileFlow_Op<"extent", [Pure]> {
  let summary = "One extent of a span";
  let description = [{
    ```mlir
    %k = tileflow.extent %a, 1 : !tileflow.span<global f16 [M, K]>
    ```
  }];
  let arguments = (ins Arg<AnySpan, "the span">:$span,
                       Arg<I64Attr, "the dimension">:$dim);
  let results = (outs Index:$result);
  let assemblyFormat = "$span `,` $dim attr-dict `:` type($span)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TileFlow_ShapeOfOp : TileFlow_Op<"shape_of", [Pure, InferTypeOpAdaptor]> {
  let summary = "All extents of a span";
  let arguments = (ins Arg<AnySpan, "the span">:$span);
  let results = (outs TileFlow_IndexTupleType:$result);
  let assemblyFormat = "$span attr-dict `:` type($span)";
}

def TileFlow_TupleOp : TileFlow_Op<"tuple", [Pure, InferTypeOpAdaptor]> {
  let summary = "Concatenates indices and tuples";
  let description = [{
    ```mlir
    %t = tileflow.tuple(%shape, %six) : !tileflow.tuple<2>, index
    ```
  }];
  let arguments = (ins
    Arg<Variadic<AnyTypeOf<[Index, TileFlow_IndexTupleType]>>,
        "the parts, in order">:$parts);
  let results = (outs TileFlow_IndexTupleType:$result);
  let assemblyFormat = "`(` $parts `)` attr-dict (`:` type($parts)^)?";
}

def TileFlow_TupleArithOp : TileFlow_Op<"tuple_arith",
    [NoMemoryEffect, AllTypesMatch<["lhs", "rhs", "result"]>]> {
  let summary = "Arithmetic on each member of two tuples";
  let description = [{
    Division and remainder truncate.

    ```mlir
    %tile = tileflow.tuple_arith div %shape, %factors : !tileflow.tuple<2>
    ```
  }];
  let arguments = (ins Arg<TileFlow_TupleOperator, "the operator">:$kind,
                       Arg<TileFlow_IndexTupleType, "the left operand">:$lhs,
                       Arg<TileFlow_IndexTupleType, "the right operand">:$rhs);
  let results = (outs TileFlow_IndexTupleType:$result);
  let assemblyFormat = [{
    $kind $lhs `,` $rhs attr-dict `:` qualified(type($result))
  }];
}

def TileFlow_TupleGetOp : TileFlow_Op<"tuple_get", [Pure]> {
  let summary = "One member of a tuple";
  let description = "It folds to a constant wherever the member is static.";
  let arguments = (ins Arg<TileFlow_IndexTupleType, "the tuple">:$tuple,
                       Arg<I64Attr, "the position, from 0">:$position);
  let results = (outs Index:$result);
  let assemblyFormat = [{
    $tuple `[` $position `]` attr-dict `:` qualified(type($tuple))
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TileFlow_VolumeOp : TileFlow_Op<"volume", [Pure]> {
  let summary = "The product of a tuple's members";
  let arguments = (ins Arg<TileFlow_IndexTupleType, "the shape">:$tuple);
  let results = (outs Index:$result);
  let assemblyFormat = "$tuple attr-dict `:` qualified(type($tuple))";
  let hasFolder = 1;
}

def TileFlow_ComposeOp : TileFlow_Op<"compose", [Pure]> {
  let summary = "Joins two bounded indices";
  let description = [{
    The result is `outer * bound + inner`.

    ```mlir
    %i = tileflow.compose %block, %thread in %threads
    ```
  }];
  let arguments = (ins Arg<Index, "the slower index">:$outer,
                       Arg<Index, "the faster index">:$inner,
                       Arg<Index, "the bound of `inner`">:$bound);
  let results = (outs Index:$result);
  let assemblyFormat = "$outer `,` $inner `in` $bound attr-dict";
  let hasFolder = 1;
}

def TileFlow_ChunkExtentOp : TileFlow_Op<"chunk_extent", [NoMemoryEffect]> {
  let summary = "The extent of one of `count` equal chunks";
  let description = [{
    `count` must divide `extent`: an error if both are static, and otherwise a
    check at run time.

    ```mlir
    %tile = tileflow.chunk_extent %n by %count
    ```
  }];
  let arguments = (ins Arg<Index, "what is divided">:$extent,
                       Arg<Index, "the number of chunks">:$count);
  let results = (outs Index:$result);
  let assemblyFormat = "$extent `by` $count attr-dict";
  let hasFolder = 1;
}

def TileFlow_AssertOp : TileFlow_Op<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "A condition that must hold";
  let description = [{
    In the message, `{0}` stands for the first value, and `{{` for a brace. On
    the host, a failure ends the call. In a kernel, it writes a record that the
    next synchronisation raises, and the kernel goes on.

    ```mlir
    tileflow.assert %ok, "a row of {0} does not fit" (%n)
    ```
  }];
  let arguments = (ins Arg<I1, "what must be true">:$condition,
                       Arg<StrAttr, "the message">:$message,
                       Arg<Variadic<Index>, "what the message shows">:$values);
  let assemblyFormat = "$condition `,` $message (` ` `(` $values^ `)`)? attr-dict";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
  let extraClassDeclaration = [{
    static constexpr unsigned kMaxValues = 4;
    /// Makes a message that shows `text` as it is.
    static std::string escape(::llvm::StringRef text);
  }];
}

#endif // CROQ_TILEFLOW_SHAPEOPS_TD
