//===- ForeignOps.td - C++ functions and inline PTX --------*- tablegen -*-===//

#ifndef CROQ_TILEFLOW_FOREIGNOPS_TD
#define CROQ_TILEFLOW_FOREIGNOPS_TD

include "croq/Dialect/TileFlow/IR/TileFlowTypes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class TileFlow_ForeignOp<string mnemonic> : TileFlow_Op<mnemonic,
    [DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let hasVerifier = 1;
}

def TileFlow_DeviceCallOp : TileFlow_ForeignOp<"call"> {
  let summary = "Calls a device function written in C++";
  let description = [{
    Each thread that gets here makes the call. The callee is an
    `extern "C" __device__` function in the string `tileflow.device_source` of
    the module, whose `#include`s are looked up in `tileflow.include_dirs`.

    A span is passed as the generic address of its first element, in an array
    that is dense and row-major. A fragment is passed as the address of the
    thread's own share. The callee may read and write the span's elements, or
    only read them if it is listed in `read_only`.

    The result may differ between threads whatever the arguments, unless the
    call is `uniform`. Linking refuses a callee that might break that promise.

    ```mlir
    %sum = tileflow.call "sum"(%tile, %n) read_only [0]
        : (!tileflow.span<shared f32 [64]>, i32) -> f32
    ```
  }];
  let arguments = (ins
    Arg<StrAttr, "the function's symbol">:$callee,
    Arg<Variadic<AnyType>, "spans, integers, f32 and f64">:$arguments,
    Arg<OptionalAttr<DenseI64ArrayAttr>,
        "the positions of spans that it does not write">:$read_only,
    Arg<UnitAttr, "whether equal arguments give all threads one result">:$uniform);
  let results = (outs Optional<AnyType>:$result);
  let assemblyFormat = [{
    (`uniform` $uniform^)? $callee `(` $arguments `)` (`read_only` $read_only^)? attr-dict `:`
    functional-type($arguments, results)
  }];
}

def TileFlow_AsmOp : TileFlow_ForeignOp<"asm"> {
  let summary = "Inline PTX";
  let description = [{
    Each thread that gets here runs the text, which is never moved or dropped.
    `$N` is operand N, counted from the first result, and `$$` is a dollar sign.
    There is a constraint for each result and then each argument:

    | Constraint | Type |
    |---|---|
    | `b`, `h`, `r`, `l` | `i1`, `i16`, `i32`, `i64` |
    | `f`, `d` | `f32`, `f64` |
    | `l` | A span, passed as to `tileflow.call`, and read and written |
    | `n` | A constant integer |
    | `=r`, `=&r` and so on | A result; with `&`, in no argument's register |
    | `0`, `1` and so on | An argument in the register of that result |

    ```mlir
    %y = tileflow.asm "tanh.approx.f32 $0, $1;" ["=f", "f"] (%x) : (f32) -> f32
    ```
  }];
  let arguments = (ins
    Arg<StrAttr, "the instructions">:$text,
    Arg<StrArrayAttr, "one for each result and argument">:$constraints,
    Arg<Variadic<AnyType>, "the inputs">:$arguments);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    $text $constraints ` ` `(` $arguments `)` attr-dict `:`
    functional-type($arguments, $results)
  }];
  let extraClassDeclaration = [{
    /// The type of the register that `letter` names; null if it names none.
    static ::mlir::Type getRegisterType(::mlir::MLIRContext *context,
                                        ::llvm::StringRef letter);
  }];
}

#endif // CROQ_TILEFLOW_FOREIGNOPS_TD
