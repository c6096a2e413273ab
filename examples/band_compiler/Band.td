//===- Band.td - A dialect with one tile view --------------*- tablegen -*-===//

include "croq/Dialect/TileFlow/IR/TileFlowInterfaces.td"
include "mlir/IR/AttrTypeBase.td"

def Band_Dialect : Dialect {
  let name = "band";
  let cppNamespace = "::band";
  let useDefaultTypePrinterParser = 1;
}

def Band_DiagonalType
    : TypeDef<Band_Dialect, "Diagonal", [TileViewTypeInterface]> {
  let mnemonic = "diagonal";
  let summary = "Square tiles down a diagonal of a matrix";
  let description = [{
    Tile `i` starts at row `i * step` and column `i * step + shift`. It has one
    index and two dimensions, unlike any view of `tileflow`.
  }];
  let parameters = (ins "::croq::tileflow::SpanTypeInterface":$baseType,
                        "int64_t":$size, "int64_t":$step, "int64_t":$shift);
  let assemblyFormat = "`<` $baseType `,` struct($size, $step, $shift) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    unsigned getNumParameters() const { return 0; }
    ::mlir::AffineMap getTileShapeMap() const;
    ::mlir::AffineMap getOriginMap() const;
    ::std::optional<::croq::tileflow::TileCount> getTileCount(unsigned) const;
    bool mayOverlap() const { return getStep() < getSize(); }
  }];
}
