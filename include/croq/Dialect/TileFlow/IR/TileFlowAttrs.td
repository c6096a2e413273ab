//===- TileFlowAttrs.td - Enums and attributes -------------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_ATTRS_TD
#define CROQ_TILEFLOW_ATTRS_TD

include "croq/Dialect/TileFlow/IR/TileFlowBase.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

class TileFlow_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::croq::tileflow";
}

// A host span is the caller's memory, copied to the device for the call.
def TileFlow_Storage : TileFlow_Enum<"Storage", "where a span lives", [
  I32EnumAttrCase<"Host", 0, "host">,
  I32EnumAttrCase<"Global", 1, "global">,
  I32EnumAttrCase<"Shared", 2, "shared">,
  I32EnumAttrCase<"Local", 3, "local">,
  I32EnumAttrCase<"Register", 4, "register">]>;

def TileFlow_Border : TileFlow_Enum<"Border", "what lies outside a span", [
  I32EnumAttrCase<"Fill", 0, "fill">,
  I32EnumAttrCase<"Clamp", 1, "clamp">,
  I32EnumAttrCase<"Reflect", 2, "reflect">,
  I32EnumAttrCase<"Wrap", 3, "wrap">]>;

// Ordered from the outermost level inwards.
def TileFlow_Level : TileFlow_Enum<"Level", "a level of parallelism", [
  I32EnumAttrCase<"Auto", 0, "auto">,
  I32EnumAttrCase<"Cluster", 1, "cluster">,
  I32EnumAttrCase<"Block", 2, "block">,
  I32EnumAttrCase<"Warpgroup", 3, "group4">,
  I32EnumAttrCase<"Warp", 4, "group">,
  I32EnumAttrCase<"Thread", 5, "thread">]>;

def TileFlow_Engine : TileFlow_Enum<"Engine", "what completes a future", [
  I32EnumAttrCase<"Dma", 0, "dma">,
  I32EnumAttrCase<"TmaLoad", 1, "tma_load">,
  I32EnumAttrCase<"TmaStore", 2, "tma_store">,
  I32EnumAttrCase<"Mma", 3, "mma">]>;

def TileFlow_TupleOperator : TileFlow_Enum<"TupleOperator", "an operator", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"Sub", 1, "sub">,
  I32EnumAttrCase<"Mul", 2, "mul">,
  I32EnumAttrCase<"Div", 3, "div">,
  I32EnumAttrCase<"Rem", 4, "rem">]>;

def TileFlow_Combiner : TileFlow_Enum<"Combiner", "how two values combine", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"Min", 1, "min">,
  I32EnumAttrCase<"Max", 2, "max">,
  I32EnumAttrCase<"And", 3, "and">,
  I32EnumAttrCase<"Or", 4, "or">,
  I32EnumAttrCase<"Xor", 5, "xor">,
  I32EnumAttrCase<"Mul", 6, "mul">]>;

def TileFlow_AtomicKind : TileFlow_Enum<"AtomicKind", "an atomic update", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"Min", 1, "min">,
  I32EnumAttrCase<"Max", 2, "max">,
  I32EnumAttrCase<"And", 3, "and">,
  I32EnumAttrCase<"Or", 4, "or">,
  I32EnumAttrCase<"Xor", 5, "xor">,
  I32EnumAttrCase<"Exchange", 6, "exchange">]>;

def TileFlow_Major : TileFlow_Enum<"Major", "the shape of an MMA operand", [
  I32EnumAttrCase<"Row", 0, "row">,
  I32EnumAttrCase<"Col", 1, "col">]>;

def TileFlow_Scheme : TileFlow_Enum<"Scheme", "a buffering scheme", [
  I32EnumAttrCase<"Ring", 0, "ring">,
  I32EnumAttrCase<"Simplex", 1, "simplex">,
  I32EnumAttrCase<"Duplex", 2, "duplex">]>;

def TileFlow_Variant : TileFlow_Enum<"Variant", "a variant of a kernel", [
  I32EnumAttrCase<"Fast", 0, "fast">,
  I32EnumAttrCase<"General", 1, "general">]>;

def TileFlow_Eviction : TileFlow_Enum<"Eviction", "an L2 cache policy", [
  I32EnumAttrCase<"First", 0, "first">,
  I32EnumAttrCase<"Last", 1, "last">]>;

def TileFlow_LayoutInput : TileFlow_Enum<"LayoutInput", "a layout's input", [
  I32EnumAttrCase<"Register", 0, "register">,
  I32EnumAttrCase<"Thread", 1, "thread">,
  I32EnumAttrCase<"Offset", 2, "offset">]>;

class TileFlow_Attr<string name, string attrMnemonic>
    : AttrDef<TileFlow_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def TileFlow_PipelineAttr : TileFlow_Attr<"Pipeline", "pipeline"> {
  let summary = "How a loop's transfers overlap its compute";
  let description = [{
    `<ring, 3>` keeps three buffers for each import and export. `<simplex>` and
    `<duplex>` take no count.
  }];
  let parameters = (ins EnumParameter<TileFlow_Scheme>:$scheme,
                        DefaultValuedParameter<"int64_t", "0">:$buffers);
  let assemblyFormat = "`<` $scheme (`,` $buffers^)? `>`";
  let genVerifyDecl = 1;
}

def TileFlow_TeamAttr : TileFlow_Attr<"Team", "team"> {
  let summary = "The threads that carry out a statement together";
  let description = [{
    The block is cut into runs of `width` threads (0: one run), and threads
    `first` to `first + size - 1` of each run form a team (`size` 0: the whole
    run). Each team that reaches the statement carries it out once. If
    `others` is set, threads outside the team reach it too, and skip it.
  }];
  let parameters = (ins DefaultValuedParameter<"int64_t", "0">:$width,
                        DefaultValuedParameter<"int64_t", "0">:$first,
                        DefaultValuedParameter<"int64_t", "0">:$size,
                        DefaultValuedParameter<"bool", "false">:$others);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool isWholeBlock() const { return getWidth() == 0 && getSize() == 0; }
    bool isSingleThread() const { return getWidth() == 1 || getSize() == 1; }
  }];
}

def TileFlow_DigitAttr : TileFlow_Attr<"Digit", "digit"> {
  let summary = "One digit of a layout";
  let description = [{
    `<8, thread * 4, dim 0 * 1>` is a digit with 8 values. A step of it is 4
    threads, and 1 element along dimension 0. Dimension -1 replicates.
  }];
  let parameters = (ins "int64_t":$size,
                        EnumParameter<TileFlow_LayoutInput>:$input,
                        "int64_t":$inputStride, "int64_t":$dim,
                        "int64_t":$dimStride);
  let assemblyFormat = [{
    `<` $size `,` $input `*` $inputStride `,` `dim` $dim `*` $dimStride `>`
  }];
  let genVerifyDecl = 1;
}

def TileFlow_LayoutAttr : TileFlow_Attr<"Layout", "layout"> {
  let summary = "Maps registers and threads, or offsets, to coordinates";
  let description = [{
    Inputs and coordinates are mixed-radix numbers that share their digits. With
    a `swizzle` of 32, 64 or 128 bytes, bits 7 and up of a byte offset are then
    XORed into bits 4 and up, as TMA and wgmma do. See `Analysis/Layout.h`.
  }];
  let parameters = (ins OptionalArrayRefParameter<"DigitAttr">:$digits,
                        DefaultValuedParameter<"int64_t", "0">:$swizzle);
  let assemblyFormat = [{
    `<` `[` (`]`) : ($digits^ `]`)? (`,` `swizzle` $swizzle^)? `>`
  }];
  let genVerifyDecl = 1;
}

#endif // CROQ_TILEFLOW_ATTRS_TD
