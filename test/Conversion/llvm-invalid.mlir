// RUN: croq-opt --tileflow-lower-to-nvvm --split-input-file --verify-diagnostics %s

module attributes {tileflow.stage = "nvgpu"} {
  gpu.module @fast {
    // expected-error @+1 {{a kernel cannot take 'memref<?x?xf32, 1>'}}
    gpu.func @kernel(%a: memref<?x?xf32, 1>) kernel {
      gpu.return
    }
  }
}

// -----

module attributes {tileflow.stage = "nvgpu"} {
  // expected-error @+1 {{a function cannot take or return 'i128'}}
  func.func @wide(%x: i128) {
    return
  }
}

// -----

module attributes {tileflow.stage = "nvgpu"} {
  // expected-error @+1 {{only public functions with a body are supported}}
  func.func private @declared()
}

// -----

module attributes {tileflow.stage = "nvgpu"} {
  func.func @recursive() {
    // expected-error @+1 {{host code cannot call functions}}
    call @recursive() : () -> ()
    return
  }
}

// -----

module attributes {tileflow.stage = "nvgpu"} {
  func.func @atomic(%a: !tileflow.span<global f32 [N]>, %i: index, %x: f32) {
    %m = tileflow.memory %a : !tileflow.span<global f32 [N]> -> memref<?xf32, 1>
    // expected-error @+1 {{cannot work on device memory from the host}}
    %old = memref.atomic_rmw addf %x, %m[%i] : (f32, memref<?xf32, 1>) -> f32
    return
  }
}

// -----

module attributes {gpu.container_module, tileflow.stage = "nvgpu"} {
  func.func @plane(%n: index) {
    // expected-error @+1 {{a block of one dimension}}
    gpu.launch_func @fast::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
  gpu.module @fast {
    gpu.func @kernel() kernel {
      gpu.return
    }
  }
}
