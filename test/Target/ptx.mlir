// RUN: croq-translate --mlir-to-ptx %s -o %t.ptx
// RUN: FileCheck %s < %t.ptx
// RUN: ptxas --gpu-name sm_90a %t.ptx -o %t.cubin
// RUN: croq build %s --arch sm_80 -o - | FileCheck %s --check-prefix=SM80

// libdevice is not opened unless a kernel calls it.
// RUN: env CROQ_LIBDEVICE=%t.missing croq-translate --mlir-to-ptx %s | diff - %t.ptx

// CHECK: .version 8.4
// CHECK-NEXT: .target sm_90a
// SM80: .target sm_80

module attributes {tileflow.stage = "nvvm"} {
gpu.module @general {
  // CHECK-NOT: other_variant
  llvm.func @other_variant() attributes {nvvm.kernel} {
    llvm.return
  }
}

gpu.module @fast {
  llvm.mlir.global external @shared() {addr_space = 3 : i32, alignment = 1024} : !llvm.array<0 x i8>

  // CHECK-LABEL: .entry shared_pointers_are_short
  // CHECK: st.shared.b32 [%r{{[0-9]+}}]
  llvm.func @shared_pointers_are_short() attributes {nvvm.kernel} {
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %base = llvm.mlir.addressof @shared : !llvm.ptr<3>
    %generic = llvm.addrspacecast %base : !llvm.ptr<3> to !llvm.ptr
    %element = llvm.getelementptr %generic[%thread] : (!llvm.ptr, i32) -> !llvm.ptr, i32
    llvm.store %thread, %element : i32, !llvm.ptr
    llvm.return
  }

  // The explicit rounding keeps ptxas from fusing them too.
  // CHECK-LABEL: .entry no_contraction
  // CHECK: mul.rn.f32
  // CHECK: add.rn.f32
  // CHECK: div.rn.f32
  llvm.func @no_contraction(%out: !llvm.ptr<1>, %a: f32, %b: f32) attributes {nvvm.kernel} {
    %product = llvm.fmul %a, %b : f32
    %sum = llvm.fadd %product, %b : f32
    %quotient = llvm.fdiv %sum, %a : f32
    llvm.store %quotient, %out : f32, !llvm.ptr<1>
    llvm.return
  }

  // CHECK-LABEL: .entry contraction_on_request
  // CHECK: fma.rn.f32
  llvm.func @contraction_on_request(%out: !llvm.ptr<1>, %a: f32, %b: f32) attributes {nvvm.kernel} {
    %product = llvm.fmul %a, %b {fastmathFlags = #llvm.fastmath<contract>} : f32
    %sum = llvm.fadd %product, %b {fastmathFlags = #llvm.fastmath<contract>} : f32
    llvm.store %sum, %out : f32, !llvm.ptr<1>
    llvm.return
  }

  // CHECK-LABEL: .entry natural_alignment
  // CHECK: st.global.b64
  llvm.func @natural_alignment(%out: !llvm.ptr<1>, %value: i64) attributes {nvvm.kernel} {
    llvm.store %value, %out : i64, !llvm.ptr<1>
    llvm.return
  }
}
}
