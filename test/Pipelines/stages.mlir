// RUN: croq-opt --tileflow-plan=arch=sm_80 %s | FileCheck %s --check-prefix=PLANNED
// RUN: croq-opt --tileflow-plan=arch=sm_80 --tileflow-check %s | FileCheck %s --check-prefix=PLANNED
// RUN: croq-opt --tileflow-to-nvvm-pipeline %s -o %t
// RUN: FileCheck %s < %t
// RUN: croq-opt --tileflow-to-nvvm-pipeline %t | diff - %t
// RUN: croq-opt --tileflow-lower-to-affine %s | croq-opt --tileflow-lower-to-nvvm | diff - %t
// RUN: croq-opt --tileflow-to-nvvm-pipeline=host=false %s | FileCheck %s --check-prefix=NO-HOST

// RUN: not croq-opt --tileflow-check=arch=sm_80 %t 2>&1 | FileCheck %s --check-prefix=CONFLICT
// RUN: not croq-opt --tileflow-check=arch=sm_1 %s 2>&1 | FileCheck %s --check-prefix=BAD-ARCH
// RUN: sed 's/"nvvm"/"ptx"/' %t | not croq-opt --tileflow-check 2>&1 | FileCheck %s --check-prefix=BAD-STAGE

// PLANNED: tileflow.arch = "sm_80", tileflow.stage = "planned"
// CHECK: tileflow.arch = "sm_90a", tileflow.stage = "nvvm"
// CHECK: llvm.func @croq_entry_nothing
// NO-HOST-NOT: @croq_entry
// CONFLICT: error: this IR is for sm_90a, not sm_80
// BAD-ARCH: error: unknown architecture 'sm_1'
// BAD-STAGE: error: unknown stage 'ptx'

func.func @nothing() {
  return
}
