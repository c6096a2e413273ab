// RUN: croq-opt --canonicalize %s | FileCheck %s
// RUN: croq-opt --emit-bytecode %s | croq-opt --canonicalize | FileCheck %s

// CHECK-LABEL: func @fold
// CHECK-NEXT: arith.constant 4
func.func @fold() -> i32 {
  %two = arith.constant 2 : i32
  %four = arith.addi %two, %two : i32
  return %four : i32
}
