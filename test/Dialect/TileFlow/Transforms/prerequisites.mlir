// A pass that runs alone reports what an earlier one should have refused or done.
// RUN: split-file %s %t
// RUN: not croq-opt --tileflow-lower-shapes %t/tuple.mlir 2>&1 | FileCheck %t/tuple.mlir
// RUN: not croq-opt --tileflow-check-bounds %t/view.mlir 2>&1 | FileCheck %t/view.mlir
// RUN: not croq-opt --tileflow-assign-teams %t/fragment.mlir 2>&1 | FileCheck %t/fragment.mlir
// RUN: not croq-opt --convert-tileflow-to-nvgpu %t/fragment.mlir 2>&1 | FileCheck %t/fragment.mlir
// RUN: not croq-opt --tileflow-normalize-transfers %t/future.mlir 2>&1 | FileCheck %t/future.mlir
// RUN: not croq-opt --tileflow-insert-barriers %t/team.mlir 2>&1 | FileCheck %t/team.mlir

//--- tuple.mlir
func.func @f(%shape: !tileflow.tuple<2>) {
  // CHECK: error: 'tileflow.volume' op needs its '!tileflow.tuple<2>' to come from a tileflow op
  %size = tileflow.volume %shape : !tileflow.tuple<2>
  return
}

//--- view.mlir
!view = !tileflow.partition_view<!tileflow.span<global f32 [8]>, tile [4]>
func.func @f(%view: !view, %i: index) {
  // CHECK: error: 'tileflow.tile' op needs its {{.*}} to come from a tileflow op
  %tile = tileflow.tile %view[%i] : !view
  return
}

//--- fragment.mlir
func.func @f(%fragment: !tileflow.span<register f32 [8]>, %n: index, %x: f32) {
  tileflow.launch fast "f" () in () threads %n {
    // CHECK: error: 'tileflow.fill' op needs its {{.*}} to come from a tileflow op
    tileflow.fill %x, %fragment team <> : !tileflow.span<register f32 [8]>
  }
  return
}

//--- future.mlir
!span = !tileflow.span<global f32 [8]>
func.func @f(%a: !span, %b: !span, %n: index) {
  %f = tileflow.dma.copy %a to %b : !span, !span -> !tileflow.future<dma, !span>
  tileflow.launch fast "f" () in () threads %n {
    // CHECK: error: the host started this work, so the host must wait for it
    tileflow.wait %f : !tileflow.future<dma, !span>
  }
  return
}

//--- team.mlir
func.func @f(%a: !tileflow.span<global f32 [8]>, %n: index, %x: f32) {
  tileflow.launch fast "f" () in () threads %n {
    // CHECK: error: 'tileflow.fill' op has no team; run --tileflow-assign-teams first
    tileflow.fill %x, %a : !tileflow.span<global f32 [8]>
  }
  return
}
