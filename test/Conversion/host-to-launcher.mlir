// RUN: croq-opt --convert-tileflow-host-to-launcher %s | FileCheck %s
// RUN: croq-opt --tileflow-drop-host-code %s | FileCheck %s --check-prefix=DROP --implicit-check-not=func.func --implicit-check-not=@general

// DROP: gpu.module @fast

!a = !tileflow.span<global f16 [M, 64]>
!b = !tileflow.span<host f16 [M, ?]>

module attributes {gpu.container_module} {
  // CHECK: gpu.module @general
  // CHECK: gpu.func @kernel
  gpu.module @general {
    gpu.func @kernel(%n: index) kernel {
      gpu.return
    }
  }
  gpu.module @fast {
    gpu.func @kernel(%map: !llvm.ptr {tileflow.tensor_map}, %ok: i1) kernel {
      tileflow.assert %ok, "not ok" loc("{odd}.co":3:4)
      gpu.return
    }
  }

  // CHECK-LABEL: llvm.func @croq_entry_launch(
  // CHECK-SAME: %[[CONTEXT:[^:]*]]: !llvm.ptr, %{{.*}}: !llvm.ptr) -> i32
  // CHECK: %[[STATUS:.*]] = llvm.call @croqBeginCall(%[[CONTEXT]])
  // CHECK: llvm.cond_br %{{.*}}, ^{{.*}}, ^[[EXIT:.*]](%[[STATUS]] : i32)
  // CHECK-COUNT-2: llvm.call @croqCheckSpan
  // CHECK-COUNT-2: llvm.call @croqCheckOverlap
  // CHECK-NOT: llvm.call @croqCheckOverlap
  // CHECK: llvm.call @croqStage
  // CHECK: llvm.call @croqEncodeTensorMap
  // CHECK-COUNT-2: llvm.call @croqLaunch
  // CHECK-NOT: llvm.return
  // CHECK: ^[[EXIT]](%[[FINAL:.*]]: i32):
  // CHECK-NEXT: %[[RESULT:.*]] = llvm.call @croqEndCall(%[[CONTEXT]], %[[FINAL]])
  // CHECK-NEXT: llvm.return %[[RESULT]]
  func.func @launch(%a: !a {tileflow.name = "a"}, %b: !b {tileflow.written},
                    %flags: i8 {tileflow.name = "flags", tileflow.unsigned}) {
    %c1 = arith.constant 1 : index
    %m = tileflow.extent %a, 0 : !a
    %pitch = tileflow.stride %a, 0 : !a
    %ok = tileflow.has_layout %a align 16 : !a
    scf.if %ok {
      %map = tileflow.tensor_map "a" %a shape [%m, %m] strides [%pitch, %c1] box [8, 64] swizzle 128 : !a -> !llvm.ptr
      gpu.launch_func @fast::@kernel blocks in (%m, %c1, %c1) threads in (%c1, %c1, %c1) args(%map : !llvm.ptr, %ok : i1)
    } else {
      gpu.launch_func @general::@kernel blocks in (%m, %c1, %c1) threads in (%c1, %c1, %c1) args(%m : index)
    }
    return
  }

  // CHECK: @croq_signatures("{\22arch\22:\22sm_90a\22,\22functions\22:[{\22name\22:\22launch\22,
  // CHECK-SAME: {\22name\22:\22a\22,\22shape\22:[\22M\22,64],\22storage\22:\22global\22,\22type\22:\22f16\22,\22written\22:false}
  // CHECK-SAME: {\22name\22:\22arg1\22,\22shape\22:[\22M\22,null],\22storage\22:\22host\22,\22type\22:\22f16\22,\22written\22:true}
  // CHECK-SAME: {\22name\22:\22flags\22,\22storage\22:\22scalar\22,\22type\22:\22u8\22,\22written\22:false}
  // CHECK-SAME: \22result\22:null
  // CHECK: ("{{[{][{]}}odd}.co:3:4: error: not ok\00")
  // CHECK: llvm.mlir.global external @croq_image_fast()
  // CHECK: llvm.mlir.global external @croq_image_general()
}
