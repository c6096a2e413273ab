// RUN: split-file %s %t
// RUN: rm -f %t/out.cubin
// RUN: env CROQ_PTXAS=%t/missing not croq build %t/notice.mlir -o %t/out.cubin 2>&1 | FileCheck %s --check-prefix=MISSING
// RUN: not croq build %t/rejected.mlir -o %t/out.cubin 2>&1 | FileCheck %s --check-prefix=REJECTED
// RUN: not croq build %t/notice.mlir --arch sm_80 -o %t/out.cubin 2>&1 | FileCheck %s --check-prefix=TOO-OLD
// RUN: not test -e %t/out.cubin
// RUN: croq build %t/notice.mlir -o %t/out.cubin 2>&1 | FileCheck %s --check-prefix=NOTICE
// RUN: llvm-readelf --symbols %t/out.cubin | FileCheck %s --check-prefix=CUBIN

// MISSING: error: cannot find ptxas at '{{.*}}missing'; set CROQ_PTXAS to its path
// REJECTED: rejected.mlir:4:5: error: ptxas refuses 'nonsense;'
// TOO-OLD: error: {{.*}}setmaxnreg
// NOTICE: warning: ptxas info {{.*}}(C7508)
// CUBIN: FUNC GLOBAL {{.*}} kernel

//--- rejected.mlir
module attributes {tileflow.stage = "nvvm"} {
gpu.module @fast {
  llvm.func @kernel() attributes {nvvm.kernel} {
    llvm.inline_asm has_side_effects "nonsense;", "" : () -> ()
    llvm.return
  }
}
}

//--- notice.mlir
module attributes {tileflow.stage = "nvvm"} {
gpu.module @fast {
  llvm.func @kernel() attributes {nvvm.kernel} {
    nvvm.setmaxregister decrease 40
    llvm.return
  }
}
}
