//===- GridBarrier.cpp - A barrier for all blocks -------------------------===//
//
// For a cooperative launch, the driver puts the address of a workspace in two
// registers. Its second word is a counter whose top bit flips when all blocks
// have added their share of 2^31. CUDA's cooperative groups use it likewise.
//
//===----------------------------------------------------------------------===//

#include "Lowerings.h"

using namespace mlir;
using namespace croq;

static constexpr StringLiteral kArriveAndWait = R"({
.reg .b32 high, low, blocks, index, part, share, before, now;
.reg .b64 workspace;
.reg .pred isFirst, isPending;
mov.u32 high, %envreg1;
mov.u32 low, %envreg2;
mov.b64 workspace, {low, high};
mov.u32 blocks, %nctaid.x;
mov.u32 part, %nctaid.y;
mul.lo.u32 blocks, blocks, part;
mov.u32 part, %nctaid.z;
mul.lo.u32 blocks, blocks, part;
mov.u32 index, %ctaid.x;
mov.u32 part, %ctaid.y;
or.b32 index, index, part;
mov.u32 part, %ctaid.z;
or.b32 index, index, part;
setp.eq.u32 isFirst, index, 0;
sub.u32 share, 0x80000001, blocks;
selp.u32 share, share, 1, isFirst;
atom.add.release.gpu.u32 before, [workspace+4], share;
waitForGrid:
ld.acquire.gpu.u32 now, [workspace+4];
xor.b32 now, now, before;
setp.ge.s32 isPending, now, 0;
@isPending bra waitForGrid;
})";

void croq::lowerGridBarrier(ThreadCode &code) {
  code.when({-code.prover.getThreadId(code.op)},
            [&] { code.emitPtx(kArriveAndWait, "~{memory}", {}); });
}
