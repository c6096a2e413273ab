// RUN: croq-translate --mlir-to-ptx %s | FileCheck %s --implicit-check-not=.local

// The inner loop is too long to unroll for its own sake, but it walks an array
// that then fits in registers. The outer loop stays.
// CHECK-LABEL: .entry array
// CHECK-COUNT-128: st.volatile.global
// CHECK-NOT: st.volatile.global
// CHECK: bra
module attributes {tileflow.stage = "nvvm"} {
gpu.module @fast {
  llvm.func @array(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>, %rounds: i32) attributes {nvvm.kernel} {
    %c0 = llvm.mlir.constant(0 : i32) : i32
    %c1 = llvm.mlir.constant(1 : i32) : i32
    %size = llvm.mlir.constant(128 : i32) : i32
    %array = llvm.alloca %size x f32 : (i32) -> !llvm.ptr
    llvm.br ^round(%c0 : i32)
  ^round(%round: i32):
    %again = llvm.icmp "slt" %round, %rounds : i32
    llvm.cond_br %again, ^element(%c0 : i32), ^done
  ^element(%i: i32):
    %more = llvm.icmp "slt" %i, %size : i32
    llvm.cond_br %more, ^body, ^next_round
  ^body:
    %slot = llvm.getelementptr %array[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
    %old = llvm.load %slot : !llvm.ptr -> f32
    %x = llvm.load volatile %in : !llvm.ptr<1> -> f32
    %new = llvm.fadd %old, %x : f32
    llvm.store %new, %slot : f32, !llvm.ptr
    llvm.store volatile %new, %out : f32, !llvm.ptr<1>
    %next = llvm.add %i, %c1 : i32
    llvm.br ^element(%next : i32)
  ^next_round:
    %following = llvm.add %round, %c1 : i32
    llvm.br ^round(%following : i32)
  ^done:
    llvm.return
  }

  // CHECK-LABEL: .entry marked
  // CHECK-COUNT-200: st.volatile.global
  // CHECK-NOT: bra
  llvm.func @marked(%out: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %c0 = llvm.mlir.constant(0 : i32) : i32
    %c1 = llvm.mlir.constant(1 : i32) : i32
    %count = llvm.mlir.constant(200 : i32) : i32
    llvm.br ^loop(%c0 : i32)
  ^loop(%i: i32):
    llvm.store volatile %i, %out : i32, !llvm.ptr<1>
    %next = llvm.add %i, %c1 : i32
    %more = llvm.icmp "slt" %next, %count : i32
    llvm.cond_br %more, ^loop(%next : i32), ^done {loop_annotation = #llvm.loop_annotation<unroll = <full = true>>}
  ^done:
    llvm.return
  }
}
}
