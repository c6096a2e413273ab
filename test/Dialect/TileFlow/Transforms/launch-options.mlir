// RUN: croq-opt --tileflow-form-launches --split-input-file --verify-diagnostics %s | FileCheck %s

// CHECK-LABEL: func @grid
// CHECK: tileflow.launch fast
// CHECK-NEXT: tileflow.launch_options stream %arg0 cooperative
// CHECK-NEXT: tileflow.barrier block
// CHECK-NEXT: tileflow.grid_barrier
// CHECK-NEXT: tileflow.barrier block
func.func @grid(%s: i64 {tileflow.stream}, %n: index) {
  tileflow.parallel block (%b) in (%n) {
    tileflow.launch_options stream %s cooperative
    tileflow.grid_barrier
  }
  return
}

// -----

func.func @some_threads(%n: index) {
  %c64 = arith.constant 64 : index
  tileflow.parallel block (%b) in (%n) {
    tileflow.launch_options cooperative
    tileflow.parallel thread (%t) in (%c64) {
      %few = arith.cmpi slt, %t, %n : index
      scf.if %few {
        // expected-error @+1 {{not all of them are sure to reach it}}
        tileflow.grid_barrier
      }
    }
  }
  return
}

// -----

func.func @too_many_threads() {
  %c64 = arith.constant 64 : index
  tileflow.parallel thread (%t) in (%c64) {
    // expected-error @+1 {{the launch bounds allow 32 threads, but a block has 64}}
    tileflow.launch_options max_threads 32
  }
  return
}

// -----

func.func @twice(%n: index) {
  tileflow.parallel block (%b) in (%n) {
    tileflow.launch_options async
    // expected-error @+1 {{must stand once in a kernel}}
    tileflow.launch_options cooperative
  }
  return
}

// -----

func.func @inner_stream(%n: index) {
  tileflow.parallel block (%b) in (%n) {
    %s = arith.index_cast %b : index to i64
    // expected-error @+1 {{needs a stream from outside its kernel}}
    tileflow.launch_options stream %s
  }
  return
}

// -----

// expected-error @+1 {{needs argument 0 to be an i64}}
func.func @narrow_stream(%s: i32 {tileflow.stream}) {
  return
}

// -----

func.func @print(%n: index) {
  // expected-error @+1 {{needs a '{}' for each of its 1 values}}
  tileflow.print "{} {}" (%n : index)
  return
}
