// RUN: croq build %s --line-info -o - | FileCheck %s
// RUN: croq build %s -o - | not grep -F .loc
// RUN: croq build %s --line-info -o %t.cubin
// RUN: llvm-readelf --sections %t.cubin | FileCheck %s --check-prefix=CUBIN

// A `debug` target would turn the optimiser of ptxas off.
// CHECK: .target sm_90a{{$}}
// CHECK: .loc [[FILE:[0-9]+]] 7 5
// CHECK-NEXT: st.global
// CHECK: .file [[FILE]] "{{.*}}included.co"
// CUBIN: .debug_line

module attributes {tileflow.stage = "nvvm"} {
  gpu.module @fast {
    llvm.func @__nv_expf(f32) -> f32
    llvm.func @kernel(%out: !llvm.ptr<1>, %x: f32) attributes {nvvm.kernel} {
      %y = llvm.call @__nv_expf(%x) : (f32) -> f32 loc(unknown)
      llvm.store %y, %out : f32, !llvm.ptr<1> loc("included.co":7:5)
      llvm.return
    } loc("\"odd\" é\\.co":1:1)
  }
}
