// A convolution in plain affine IR, and a script that gives it three PEs.
//
//   croq-opt systolic_conv.mlir --transform-interpreter --tileflow-drop-schedule -o conv.mlir
//   croq run conv.mlir --profile

module attributes {transform.with_named_sequence} {
  func.func @conv(%x: memref<63xf32>, %w: memref<3xf32>, %y: memref<61xf32>) {
    affine.for %i = 0 to 61 {
      affine.for %j = 0 to 3 {
        %sample = affine.load %x[%i + %j] : memref<63xf32>
        %weight = affine.load %w[%j] : memref<3xf32>
        %partial = affine.load %y[%i] : memref<61xf32>
        %product = arith.mulf %sample, %weight : f32
        %sum = arith.addf %partial, %product : f32
        affine.store %sum, %y[%i] : memref<61xf32>
      }
    }
    return
  }

  transform.named_sequence @is_load(%op: !transform.any_op {transform.readonly})
      -> !transform.any_op {
    transform.match.operation_name %op ["affine.load"] : !transform.any_op
    transform.yield %op : !transform.any_op
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %loads = transform.collect_matching @is_load in %root
        : (!transform.any_op) -> !transform.any_op
    %load_x, %load_w, %load_y = transform.split_handle %loads
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %w = transform.get_operand %load_w[0] : (!transform.any_op) -> !transform.any_value
    %y = transform.get_operand %load_y[0] : (!transform.any_op) -> !transform.any_value
    %taps = transform.get_parent_op %load_y : (!transform.any_op) -> !transform.any_op

    %pes = transform.tileflow.unfold %taps : (!transform.any_op) -> !transform.any_op
    // Each PE loads its weight.
    %weights = transform.tileflow.to %w, %pes pes [0, 1, 2]
        : (!transform.any_value, !transform.any_op) -> !transform.any_op
    // A sum enters at PE 0, and moves on to PE 1 and PE 2.
    %y0 = transform.tileflow.to %y, %pes pes [0]
        : (!transform.any_value, !transform.any_op) -> !transform.any_op
    %y1 = transform.tileflow.to %y0, %pes pes [1]
        : (!transform.any_op, !transform.any_op) -> !transform.any_op
    %y2 = transform.tileflow.to %y1, %pes pes [2]
        : (!transform.any_op, !transform.any_op) -> !transform.any_op
    transform.yield
  }
}
