//===- TileFlowBase.td - The tileflow dialect --------------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_BASE_TD
#define CROQ_TILEFLOW_BASE_TD

include "mlir/IR/OpBase.td"

def TileFlow_Dialect : Dialect {
  let name = "tileflow";
  let cppNamespace = "::croq::tileflow";
  let summary = "Tile programs: shapes, views, transfers and parallel levels";
  let description = [{
    `tileflow` describes how arrays are cut into tiles, how tiles move between
    memories, and which level of a GPU works on them. A program is a `func.func`
    on spans and scalars. Its top level runs on the host, and each outermost
    `tileflow.parallel` is a kernel. Scalar code uses `arith`, `math` and `scf`,
    and a mutable scalar is a rank-0 `memref.alloca`.

    | Attribute | On | Meaning |
    |---|---|---|
    | `tileflow.version` | module | The version of the dialect that wrote it. |
    | `tileflow.arch` | module | The target; `sm_90a` if absent. |
    | `tileflow.stage` | module | The last stage that it went through. |
    | `tileflow.name` | argument | The parameter's name in messages. |
    | `tileflow.unsigned` | argument, result | An integer scalar is unsigned. |
    | `tileflow.written` | argument | The function writes this span. |
    | `tileflow.in_place` | argument | The positions of the parameters that may be this very span. |
    | `tileflow.tensor_map` | kernel argument | It is a tensor map, passed by value. |
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let discardableAttrs = (ins
    "::mlir::IntegerAttr":$version,
    "::mlir::StringAttr":$arch,
    "::mlir::StringAttr":$stage
  );
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let extraClassDeclaration = [{
    /// Raise it, and add an upgrade, when stored IR would change meaning.
    static constexpr int64_t kVersion = 1;

    static constexpr ::llvm::StringLiteral kNameAttr = "tileflow.name";
    static constexpr ::llvm::StringLiteral kUnsignedAttr = "tileflow.unsigned";
    static constexpr ::llvm::StringLiteral kWrittenAttr = "tileflow.written";
    static constexpr ::llvm::StringLiteral kInPlaceAttr = "tileflow.in_place";
    static constexpr ::llvm::StringLiteral kTensorMapAttr =
        "tileflow.tensor_map";

  private:
    void registerAttributes();
    void registerTypes();
  }];
}

class TileFlow_Op<string mnemonic, list<Trait> traits = []>
    : Op<TileFlow_Dialect, mnemonic, traits>;

#endif // CROQ_TILEFLOW_BASE_TD
