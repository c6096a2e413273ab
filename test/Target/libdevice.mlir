// RUN: croq build %s -o - | FileCheck %s --implicit-check-not=call --implicit-check-not=.func
// RUN: croq build %s -o %t.cubin
// RUN: env CROQ_LIBDEVICE=%t.missing not croq build %s -o - 2>&1 | FileCheck %s --check-prefix=MISSING
// RUN: env CROQ_LIBDEVICE=%s not croq build %s -o - 2>&1 | FileCheck %s --check-prefix=CORRUPT

// CHECK: .entry exponential
// CHECK: ex2.approx
// MISSING: error: cannot find libdevice at '{{.*}}.missing'; set CROQ_LIBDEVICE to its path
// CORRUPT: error: '{{.*}}libdevice.mlir': {{.*}}bitcode

module attributes {tileflow.stage = "nvvm"} {
gpu.module @fast {
  llvm.func @__nv_expf(f32) -> f32
  llvm.func @exponential(%out: !llvm.ptr<1>, %x: f32) attributes {nvvm.kernel} {
    %y = llvm.call @__nv_expf(%x) : (f32) -> f32
    llvm.store %y, %out : f32, !llvm.ptr<1>
    llvm.return
  }
}
}
