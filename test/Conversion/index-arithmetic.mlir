// RUN: croq-opt --convert-tileflow-host-to-launcher %s | FileCheck %s

// DEFINE: %{run} = croq run %s --device sim
// RUN: %{run} --entry shifts --arg arg0=-9 > %t
// RUN: %{run} --entry shifts --arg arg0=16 >> %t
// RUN: %{run} --entry divisions --arg arg0=-7 >> %t
// RUN: %{run} --entry bounds --arg arg0=9 >> %t
// RUN: FileCheck %s --check-prefix=VALUE --match-full-lines < %t

module attributes {tileflow.stage = "nvgpu"} {
  // CHECK-LABEL: @croq_entry_shifts
  // CHECK-NOT: llvm.{{sdiv|srem|select}}
  // VALUE: -20093
  // VALUE-NEXT: 20200
  func.func @shifts(%x: index) -> index {
    %y = affine.apply affine_map<(x) -> ((x floordiv 8) * 10000 + (x ceildiv 8) * 100 + x mod 8)>(%x)
    %c4 = arith.constant 4 : index
    %down = arith.floordivsi %y, %c4 : index
    %up = arith.ceildivsi %y, %c4 : index
    %same = affine.apply affine_map<(y, down, up) -> (y + down - y floordiv 4 + up - y ceildiv 4)>(%y, %down, %up)
    return %same : index
  }

  // CHECK-LABEL: @croq_entry_divisions
  // VALUE-NEXT: -30198
  func.func @divisions(%x: index) -> index {
    %y = affine.apply affine_map<(x) -> ((x floordiv 3) * 10000 + (x ceildiv 3) * 100 + x mod 3)>(%x)
    return %y : index
  }

  // The sum of 1 and 2, from max(1, 0) up to min(3, 9).
  // VALUE-NEXT: 3
  func.func @bounds(%x: index) -> index {
    %zero = arith.constant 0 : index
    %sum = affine.for %i = max affine_map<()[x] -> (x mod 4, 0)>()[%x]
        to min affine_map<()[x] -> (x ceildiv 4, x)>()[%x] iter_args(%partial = %zero) -> index {
      %next = arith.addi %partial, %i : index
      affine.yield %next : index
    }
    return %sum : index
  }
}
