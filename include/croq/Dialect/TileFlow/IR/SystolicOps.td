//===- SystolicOps.td - Arrays of processing elements ------*- tablegen -*-===//
//
// These ops have a header of their own, since only the passes of
// croq/Systolic look at them.
//
//===----------------------------------------------------------------------===//

#ifndef CROQ_TILEFLOW_SYSTOLICOPS_TD
#define CROQ_TILEFLOW_SYSTOLICOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

//===----------------------------------------------------------------------===//
// Requests
//===----------------------------------------------------------------------===//

def TileFlow_UnfoldOp : TileFlow_Op<"unfold"> {
  let summary = "Asks for a loop's iterations to be processing elements";
  let description = [{
    It stands in the body of an `affine.for`, `scf.for` or `tileflow.foreach`,
    and changes no result. With a factor there are that many processing
    elements (PEs), and the loop is tiled.

    ```mlir
    tileflow.unfold %j "j" factor 8
    ```
  }];
  let arguments = (ins
    Arg<Index, "the loop's index">:$index,
    Arg<OptionalAttr<StrAttr>, "the loop's name in messages">:$name,
    Arg<OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>,
        "the number of PEs">:$factor);
  let assemblyFormat = "$index ($name^)? (`factor` $factor^)? attr-dict";
}

def TileFlow_ToOp : TileFlow_Op<"to"> {
  let summary = "Asks for a buffer to reach the processing elements in one way";
  let description = [{
    It stands in a nest that is unfolded, and changes no result. PEs are
    numbered from 0, row by row.

    ```mlir
    // From each PE to the next.
    tileflow.to %y along %j : memref<61xf32>
    // From memory to PE 0, and from there to PE 1.
    tileflow.to %x pes [0] : memref<64xf32>
    tileflow.to %x pes [1] from [0] : memref<64xf32>
    ```
  }];
  let arguments = (ins
    Arg<AnyTypeOf<[AnySpan, AnyMemRef]>, "the buffer">:$buffer,
    Arg<Optional<Index>, "the index of an unfolded loop">:$along,
    Arg<OptionalAttr<DenseI64ArrayAttr>, "the PEs that get it">:$pes,
    Arg<OptionalAttr<DenseI64ArrayAttr>,
        "the PEs that pass it on; memory if absent">:$from);
  let assemblyFormat = [{
    $buffer (`along` $along^)? (`pes` $pes^)? (`from` $from^)? attr-dict `:`
    type($buffer)
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

def TileFlow_PEArrayOp : TileFlow_Op<"pe.array", [SingleBlock, NoTerminator,
    RecursiveMemoryEffects, IndexedRegionOpInterface]> {
  let summary = "A nest of loops, mapped onto processing elements and time";
  let description = [{
    The body runs once for each index. Along a loop with `F` PEs, index `j`
    belongs to PE `j mod F` and to tile `j floordiv F`. A loop with 0 PEs is time.

    The array makes one pass for each tile and each index of the `serial` loops,
    in the order of the loops. In a pass, an iteration runs at step
    `t + sum(skew[l] * pe[l])`, where `t` counts through the other time loops.

    ```mlir
    tileflow.pe.array pes [0, 3] skew [0, 1] names ["", "j"] synchronized
        (%i, %j) in (%c61, %c3) { ... }
    ```
  }];
  let arguments = (ins
    Arg<Variadic<Index>, "the trip counts">:$bounds,
    Arg<DenseI64ArrayAttr, "the PEs along each loop">:$pes,
    Arg<DenseI64ArrayAttr, "the steps between neighbours">:$skew,
    Arg<StrArrayAttr, "each loop's name in reports">:$names,
    Arg<DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">,
        "the loops that have one index in each pass">:$serial,
    Arg<DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">,
        "the loops whose tiles each get a block of their own">:$spread,
    Arg<UnitAttr, "whether memory accesses are ordered from step to step">
        :$synchronized);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    `pes` $pes `skew` $skew `names` $names (`serial` $serial^)?
    (`spread` $spread^)? (`synchronized` $synchronized^)?
    custom<IndexedBody>($bounds, $region) attr-dict
  }];
  let extraClassDeclaration = [{
    /// The PEs along each unfolded loop.
    ::llvm::SmallVector<int64_t, 2> getShape();
  }];
  let hasVerifier = 1;
}

def TileFlow_SendOp : TileFlow_Op<"pe.send"> {
  let summary = "Puts a value into an output register of this PE";
  let description = [{
    The register keeps it until the next one is sent.

    ```mlir
    tileflow.pe.send %sum to 0 : f32
    ```
  }];
  let arguments = (ins Arg<AnyScalar, "the value">:$value,
                       Arg<I64Attr, "the register's number">:$port);
  let assemblyFormat = "$value `to` $port attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def TileFlow_ChannelOp : TileFlow_Op<"pe.channel"> {
  let summary = "What arrives from an output register of a PE";
  let description = [{
    It gives what that register held `delay` steps ago, in the PE that is `hop`
    before this one. A hop of zeros keeps a value where it is.

    ```mlir
    %partial = tileflow.pe.channel "y" from 0 hop [1] delay 1 : f32
    ```
  }];
  let arguments = (ins
    Arg<StrAttr, "the name of the buffer whose elements it carries">:$name,
    Arg<I64Attr, "the register's number">:$port,
    Arg<DenseI64ArrayAttr, "the distance along each unfolded loop">:$hop,
    Arg<ConfinedAttr<I64Attr, [IntNonNegative]>, "in steps">:$delay,
    Arg<OptionalAttr<DenseI64ArrayAttr>,
        "the PEs that listen; all if absent">:$into);
  let results = (outs AnyScalar:$result);
  let assemblyFormat = [{
    $name `from` $port `hop` $hop `delay` $delay (`into` $into^)? attr-dict `:`
    type($result)
  }];
  let extraClassDeclaration = [{
    /// Each step of a delay takes a register.
    static constexpr int64_t kMaxDelay = 32;
    /// Whether it joins PEs of different warps.
    bool leavesWarp();
  }];
  let hasVerifier = 1;
}

// Such a region counts as one with no indices, which always runs. Its access
// then has the obligations that it had in the sequential nest, and the host
// can check them.
class TileFlow_PortRegionOp<string mnemonic, list<Trait> traits>
    : TileFlow_Op<mnemonic, !listconcat(traits,
          [SingleBlock, RecursiveMemoryEffects, IndexedRegionOpInterface])> {
  let regions = (region SizedRegion<1>:$region);
  let extraClassDeclaration = [{
    ::mlir::Operation::operand_range getBounds() {
      return getOperation()->getOperands().take_front(0);
    }
  }];
  let hasVerifier = 1;
}

def TileFlow_ReceiveOp : TileFlow_PortRegionOp<"pe.receive",
    [AllTypesMatch<["value", "result"]>]> {
  let summary = "Takes an element from a channel, or else from memory";
  let description = [{
    ```mlir
    %y = tileflow.pe.receive %partial if %has_neighbour : f32 else {
      %first = tileflow.load %out[%i] : !tileflow.span<global f32 [M]>
      tileflow.pe.yield %first : f32
    }
    ```
  }];
  let arguments = (ins Arg<AnyScalar, "what has arrived">:$value,
                       Arg<I1, "whether that is the element">:$valid);
  let results = (outs AnyScalar:$result);
  let assemblyFormat = [{
    $value `if` $valid attr-dict `:` type($result) `else` $region
  }];
}

def TileFlow_PEYieldOp : TileFlow_Op<"pe.yield",
    [Pure, Terminator, HasParent<"ReceiveOp">]> {
  let summary = "Gives the element that `pe.receive` has loaded";
  let arguments = (ins Arg<AnyScalar, "the element">:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def TileFlow_DrainOp : TileFlow_PortRegionOp<"pe.drain", [NoTerminator]> {
  let summary = "Stores an element, unless the array goes on to overwrite it";
  let description = [{
    ```mlir
    tileflow.pe.drain unless %has_successor {
      tileflow.store %sum, %out[%i] : !tileflow.span<global f32 [M]>
    }
    ```
  }];
  let arguments = (ins Arg<I1, "whether the store is dead">:$overwritten);
  let assemblyFormat = "`unless` $overwritten attr-dict-with-keyword $region";
}

#endif // CROQ_TILEFLOW_SYSTOLICOPS_TD
