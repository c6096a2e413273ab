// RUN: croq-opt %s --tileflow-drop-schedule | FileCheck %s

// CHECK: module {
// CHECK-NEXT: func.func @f() {
// CHECK-NEXT: return
// CHECK-NEXT: {{^}}  }
// CHECK-NEXT: {{^}}}
module attributes {transform.with_named_sequence} {
  transform.named_sequence @outer() { transform.yield }
  func.func @f() { return }
  module attributes {transform.with_named_sequence} {
    transform.named_sequence @inner() { transform.yield }
  }
}
