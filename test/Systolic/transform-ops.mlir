// RUN: croq-opt %examples/systolic_conv.mlir --transform-interpreter | FileCheck %s
// RUN: croq-opt %s --split-input-file --transform-interpreter --verify-diagnostics

// The script only records what it asks for.
// CHECK: affine.for
// CHECK-NEXT: affine.for %[[J:.*]] = 0 to 3
// CHECK-NEXT: tileflow.to %arg1 pes [0, 1, 2] :
// CHECK-NEXT: tileflow.to %arg2 pes [0] :
// CHECK-NEXT: tileflow.to %arg2 pes [1] from [0] :
// CHECK-NEXT: tileflow.to %arg2 pes [2] from [1] :
// CHECK-NEXT: tileflow.unfold %[[J]]
// CHECK-NEXT: affine.load

// expected-note @below {{the payload is here}}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    // expected-error @below {{only an 'affine.for' or 'scf.for' can be unfolded}}
    %pes = transform.tileflow.unfold %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  func.func @f(%x: memref<8xf32>) {
    affine.for %i = 0 to 8 {
      %v = affine.load %x[%i] : memref<8xf32>
    }
    return
  }
  transform.named_sequence @is_load(%op: !op {transform.readonly}) -> !op {
    transform.match.operation_name %op ["affine.load"] : !op
    transform.yield %op : !op
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %load = transform.collect_matching @is_load in %root : (!op) -> !op
    %loop = transform.get_parent_op %load : (!op) -> !op
    %x = transform.get_operand %load[0] : (!op) -> !transform.any_value
    %pes = transform.tileflow.unfold %loop factor 4 : (!op) -> !op
    // expected-note @below {{the payload is here}}
    %along = transform.tileflow.to %x, %pes : (!transform.any_value, !op) -> !op
    // expected-error @below {{takes the result of another only if both list PEs}}
    %next = transform.tileflow.to %along, %pes pes [1] : (!op, !op) -> !op
    transform.yield
  }
}
