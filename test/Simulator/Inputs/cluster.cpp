// Each cluster of 2x2 blocks multicasts a row of 64 values. Each block scales
// them by its rank plus 1, and stores those of the next block.

#define SHARED __attribute__((address_space(3)))
#define CLUSTER __attribute__((address_space(7)))
#define GLOBAL __attribute__((address_space(1)))

void multicast(CLUSTER void *, SHARED void *, GLOBAL const void *, int, short,
               long, bool,
               bool) __asm("llvm.nvvm.cp.async.bulk.global.to.shared.cluster");
long arriveExpecting(SHARED void *, int) __asm(
    "llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta");
bool tryWait(SHARED void *, int) __asm(
    "llvm.nvvm.mbarrier.try.wait.parity.scope.cluster.space.cta");
void arriveRemotely(CLUSTER void *, int) __asm(
    "llvm.nvvm.mbarrier.arrive.scope.cluster.space.cluster");
CLUSTER void *mapShared(SHARED void *,
                        int) __asm("llvm.nvvm.mapa.shared.cluster");

[[clang::loader_uninitialized]] alignas(16) SHARED int row[64];
[[clang::loader_uninitialized]] SHARED long long full, scaled;

static void synchronizeCluster() {
  __nvvm_barrier_cluster_arrive();
  __nvvm_barrier_cluster_wait();
}

extern "C" [[clang::nvptx_kernel]] void rotate(GLOBAL const int *in, int *out) {
  int thread = __nvvm_read_ptx_sreg_tid_x();
  int rank = __nvvm_read_ptx_sreg_cluster_ctarank();
  int size = __nvvm_read_ptx_sreg_cluster_nctarank();
  int cluster =
      __nvvm_read_ptx_sreg_clusterid_y() * __nvvm_read_ptx_sreg_nclusterid_x() +
      __nvvm_read_ptx_sreg_clusterid_x();
  if (thread == 0) {
    __nvvm_mbarrier_init_shared(&full, 1);
    __nvvm_mbarrier_init_shared(&scaled, 64);
    asm volatile("fence.proxy.async;" ::: "memory");
    arriveExpecting(&full, sizeof(row));
  }
  synchronizeCluster();
  if (thread == 0)
    multicast(mapShared(row + 16 * rank, rank), &full,
              in + 64 * cluster + 16 * rank, 64, 0xf, 0, true, true);
  while (!tryWait(&full, 0))
    ;
  row[thread] *= rank + 1;
  arriveRemotely(mapShared(&scaled, (rank + size - 1) % size), 1);
  while (!tryWait(&scaled, 0))
    ;
  auto *next = static_cast<int *>(__nvvm_mapa((int *)row, (rank + 1) % size));
  int block = __nvvm_read_ptx_sreg_ctaid_y() * __nvvm_read_ptx_sreg_nctaid_x() +
              __nvvm_read_ptx_sreg_ctaid_x();
  out[64 * block + thread] = next[thread];
  synchronizeCluster();
}
