// y = factor * x, where the factor must not be negative.

!vector = !tileflow.span<global f32 [N]>
!matrix = !tileflow.span<host i32 [R, 3]>
!result = !tileflow.span<host f32 [?]>

module attributes {gpu.container_module, tileflow.stage = "nvgpu"} {
  func.func @scale(%x: !vector {tileflow.name = "x"},
                   %y: !vector {tileflow.name = "y", tileflow.written, tileflow.in_place = array<i64: 0>},
                   %factor: f32 {tileflow.name = "factor"}) {
    %c1 = arith.constant 1 : index
    %n = tileflow.extent %x, 0 : !vector
    %from = tileflow.memory %x : !vector -> memref<?xf32, 1>
    %to = tileflow.memory %y : !vector -> memref<?xf32, 1>
    %first = tileflow.offset %x : !vector
    %step = tileflow.stride %x, 0 : !vector
    %isFast = tileflow.has_layout %x align 16 : !vector
    scf.if %isFast {
      gpu.launch_func @fast::@scale blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
          args(%from : memref<?xf32, 1>, %to : memref<?xf32, 1>, %factor : f32)
    } else {
      gpu.launch_func @general::@scale blocks in (%n, %c1, %c1) threads in (%c1, %c1, %c1)
          args(%from : memref<?xf32, 1>, %first : index, %step : index, %to : memref<?xf32, 1>, %factor : f32)
    }
    return
  }

  // Doubles an element on the host, and returns what it was.
  func.func @double(%a: !matrix {tileflow.name = "a", tileflow.written},
                    %i: index {tileflow.name = "i"}) -> i32 {
    %c3 = arith.constant 3 : index
    %rows = tileflow.extent %a, 0 : !matrix
    %size = arith.muli %rows, %c3 : index
    %ok = arith.cmpi ult, %i, %size : index
    tileflow.assert %ok, "index {0} is outside {1} elements" (%i, %size)
    %memory = tileflow.memory %a : !matrix -> memref<?xi32, 1>
    %old = memref.load %memory[%i] : memref<?xi32, 1>
    %new = arith.addi %old, %old : i32
    memref.store %new, %memory[%i] : memref<?xi32, 1>
    return %old : i32
  }

  func.func @iota(%n: index {tileflow.name = "n"}) -> !result {
    %result = tileflow.alloc (%n) : !result
    %memory = tileflow.memory %result : !result -> memref<?xf32, 1>
    affine.for %i = 0 to %n {
      %integer = arith.index_cast %i : index to i32
      %value = arith.sitofp %integer : i32 to f32
      memref.store %value, %memory[%i] : memref<?xf32, 1>
    }
    return %result : !result
  }

  gpu.module @fast {
    gpu.func @scale(%x: memref<?xf32, 1>, %y: memref<?xf32, 1>, %factor: f32) kernel {
      %i = gpu.block_id x
      %zero = arith.constant 0.0 : f32
      %ok = arith.cmpf oge, %factor, %zero : f32
      %blocks = gpu.grid_dim x
      tileflow.assert %ok, "a negative factor in one of {0} blocks" (%blocks)
      %value = memref.load %x[%i] : memref<?xf32, 1>
      %scaled = arith.mulf %value, %factor : f32
      memref.store %scaled, %y[%i] : memref<?xf32, 1>
      gpu.return
    }
  }

  gpu.module @general {
    gpu.func @scale(%x: memref<?xf32, 1>, %first: index, %step: index, %y: memref<?xf32, 1>, %factor: f32) kernel {
      %i = gpu.block_id x
      %distance = arith.muli %i, %step : index
      %j = arith.addi %first, %distance : index
      %value = memref.load %x[%j] : memref<?xf32, 1>
      %scaled = arith.mulf %value, %factor : f32
      memref.store %scaled, %y[%i] : memref<?xf32, 1>
      gpu.return
    }
  }

  func.func @fits(%a: !tileflow.span<global f32 [?, ?]>) -> i1 {
    %ok = tileflow.has_layout %a align 16 : !tileflow.span<global f32 [?, ?]>
    return %ok : i1
  }
}
