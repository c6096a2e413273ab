// The ops of ControlOps.td.
// RUN: %{round-trip}

module attributes {tileflow.version = 1 : i64} {
  func.func @levels(%arg0: index, %arg1: i1) {
    tileflow.parallel block (%arg2, %arg3, %arg4) in (%arg0, %arg0, %arg0) attributes {note} {
      tileflow.parallel group4 (%arg5) in (%arg0) {
        tileflow.inthreads async %arg1 {
          tileflow.inthreads %arg1 {
            tileflow.barrier group4 id 1 threads 128
          }
        }
      }
      tileflow.parallel group (%arg5) in (%arg0) {
        tileflow.parallel thread (%arg6) in (%arg0) {
          tileflow.barrier group
        }
      }
      tileflow.proxy_fence
      tileflow.proxy_fence global
      tileflow.barrier block
    }
    tileflow.parallel auto (%arg2) in (%arg0) {
    }
    tileflow.parallel cluster (%arg2) in (%arg0) {
      tileflow.barrier cluster
    }
    return
  }

  func.func @loops(%arg0: index, %arg1: index) {
    tileflow.foreach (%arg2, %arg3) in (%arg0, %arg0) step (%arg1, %arg1) unroll 4 {
      tileflow.foreach (%arg4) in (%arg3) from (%arg2) pipeline <ring, 3> {
      }
    }
    return
  }

  func.func @launches(%arg0: index, %arg1: index) {
    tileflow.launch fast "first" (%arg2, %arg3) in (%arg0, %arg0) threads %arg0 shared %arg1 cluster [2, 1, 1] {
      tileflow.set_registers 24
      tileflow.set_registers increase 232
    }
    tileflow.launch general "second" () in () threads %arg0 {
    }
    return
  }
}
