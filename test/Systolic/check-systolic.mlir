// RUN: croq-opt %s --split-input-file --tileflow-check-systolic=report --verify-diagnostics > %t
// RUN: croq-opt %s --split-input-file | diff - %t

func.func @matmul(%a: memref<4x5xf32>, %b: memref<5x6xf32>, %c: memref<4x6xf32>) {
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 6 {
      affine.for %k = 0 to 5 {
        tileflow.unfold %i
        tileflow.unfold %k
        // expected-remark @below {{reuse dependence of 'arg0' from access 0 to access 0: (0, 1, 0)}}
        %x = affine.load %a[%i, %k] : memref<4x5xf32>
        // expected-remark @below {{reuse dependence of 'arg1' from access 1 to access 1: (1, 0, 0)}}
        %y = affine.load %b[%k, %j] : memref<5x6xf32>
        // expected-remark @below {{flow dependence of 'arg2' from access 3 to access 2: (0, 0, 1)}}
        // expected-remark @below {{reuse dependence of 'arg2' from access 2 to access 2: (0, 0, 1)}}
        %z = affine.load %c[%i, %j] : memref<4x6xf32>
        %sum = math.fma %x, %y, %z : f32
        // expected-remark @below {{anti dependence of 'arg2' from access 2 to access 3: (0, 0, 0)}}
        // expected-remark @below {{output dependence of 'arg2' from access 3 to access 3: (0, 0, 1)}}
        affine.store %sum, %c[%i, %j] : memref<4x6xf32>
      }
    }
  }
  return
}

// -----

func.func @wraps(%x: memref<1xf32>, %n: index, %value: f32) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      tileflow.unfold %j factor 4
      // expected-remark @below {{output dependence of 'arg0' from access 0 to access 0: (0, 1), (1, 1 - n)}}
      affine.store %value, %x[0] : memref<1xf32>
    }
  }
  return
}
