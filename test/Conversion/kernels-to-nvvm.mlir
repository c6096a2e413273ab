// RUN: croq-opt --convert-tileflow-kernels-to-nvvm %s | FileCheck %s
// RUN: croq build %s -o - | FileCheck %s --check-prefix=PTX --implicit-check-not=.local --implicit-check-not=call
// RUN: croq build %s -o %t.cubin 2>&1 | count 0

#unroll = #llvm.loop_annotation<unroll = <full = true>>

module attributes {tileflow.stage = "nvgpu"} {
gpu.module @fast {
  memref.global @croq_shared : memref<0xi8, 3> {alignment = 1024}

  // CHECK-LABEL: llvm.func @parameters(
  // CHECK-SAME: !llvm.ptr<1> {llvm.align = 16 : i64, llvm.noalias}
  // CHECK-SAME: i64 {llvm.range = #llvm.constant_range<i64, 0, 100>}
  // CHECK-SAME: !llvm.ptr {llvm.align = 64 : i64, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant})
  // CHECK-SAME: nvvm.kernel, nvvm.reqntid = array<i32: 128, 1, 1>
  // PTX: .extern .shared .align 1024 .b8 croq_shared[];
  // PTX-LABEL: .entry parameters(
  // PTX: .param .align 64 .b8 parameters_param_2[128]
  // PTX: .reqntid 128, 1, 1
  // PTX: cp.async.cg.shared.global
  // PTX: cp.async.wait_group 0
  // PTX: bar.sync 0
  // PTX: ld.shared.v{{.*}}
  // PTX: st.global.v{{.*}}
  // PTX: prefetch.{{.*}}tensormap
  gpu.func @parameters(%a: memref<?xf32, 1> {llvm.noalias, llvm.align = 16},
                       %n: index {llvm.range = #llvm.constant_range<i64, 0, 100>},
                       %map: !llvm.ptr {tileflow.tensor_map})
      kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %thread = gpu.thread_id x
    %shared = memref.get_global @croq_shared : memref<0xi8, 3>
    %tile = memref.view %shared[%c0][%n] : memref<0xi8, 3> to memref<?xf32, 3>
    %token = nvgpu.device_async_copy %a[%n], %tile[%thread], 4 {bypassL1} : memref<?xf32, 1> to memref<?xf32, 3>
    %group = nvgpu.device_async_create_group %token
    nvgpu.device_async_wait %group
    gpu.barrier
    %four = vector.load %tile[%n] {alignment = 16} : memref<?xf32, 3>, vector<4xf32>
    vector.store %four, %a[%thread] {alignment = 16} : memref<?xf32, 1>, vector<4xf32>
    nvvm.prefetch tensormap, %map : !llvm.ptr
    gpu.return
  }

  // CHECK-LABEL: llvm.func @loops(
  // CHECK-SAME: nvvm.maxntid = array<i32: 1024, 1, 1>
  // CHECK-NOT: llvm.br
  // CHECK: llvm.alloca
  // CHECK-COUNT-2: loop_annotation
  // PTX-LABEL: .entry loops(
  gpu.func @loops(%a: memref<?xf32, 1>, %x: f32) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    affine.for %i = 0 to 4 {
      %array = memref.alloca() : memref<4xf32>
      scf.for %j = %c0 to %c4 step %c1 {
        memref.store %x, %array[%j] : memref<4xf32>
      } {loop_annotation = #unroll}
      %y = memref.load %array[%i] : memref<4xf32>
      memref.store %y, %a[%i] : memref<?xf32, 1>
    } {loop_annotation = #unroll}
    gpu.return
  }

  // CHECK-LABEL: llvm.func @checks(
  // CHECK-SAME: %[[OK:[^:]*]]: i1, %{{[^:]*}}: i64, %[[RECORD:[^:]*]]: !llvm.ptr<1>, %[[FIRST:[^:]*]]: i32)
  // CHECK: llvm.cond_br %[[OK]]
  // CHECK: llvm.cmpxchg %[[RECORD]]
  // CHECK: %[[ONE:.*]] = llvm.mlir.constant(1 : i32)
  // CHECK: llvm.add %[[FIRST]], %[[ONE]]
  // CHECK: llvm.getelementptr %[[RECORD]][8]
  // PTX-LABEL: .entry checks(
  gpu.func @checks(%ok: i1, %n: index) kernel {
    tileflow.assert %ok, "first"
    tileflow.assert %ok, "second, with {0}" (%n)
    gpu.return
  }

  // CHECK-LABEL: llvm.func @math(
  // CHECK: llvm.intr.sqrt
  // CHECK: llvm.call @__nv_erff
  // CHECK: llvm.call @__nv_fmodf
  // CHECK: llvm.fptosi.sat
  // PTX-LABEL: .entry math(
  // PTX: sqrt.rn.f32
  gpu.func @math(%out: memref<?xi32, 1>, %x: f16) kernel {
    %c0 = arith.constant 0 : index
    %root = math.sqrt %x : f16
    %erf = math.erf %root : f16
    %rest = arith.remf %erf, %x : f16
    %whole = arith.fptosi %rest : f16 to i32
    memref.store %whole, %out[%c0] : memref<?xi32, 1>
    gpu.return
  }

  // CHECK-LABEL: llvm.func @inline_ptx(
  // CHECK: llvm.inline_asm {{.*}}mbarrier.try_wait.parity
  gpu.func @inline_ptx(%barrier: !llvm.ptr<3>, %phase: i32) kernel {
    nvvm.mbarrier.try_wait.parity %barrier, %phase, %phase : !llvm.ptr<3>, i32, i32
    gpu.return
  }
}
}
