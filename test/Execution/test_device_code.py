"""Calls to C++, intrinsics, `__cpp__` and inline assembly."""

import ml_dtypes
import numpy as np
import pytest

import croq

CALLS = r"""
__device__ void axpy(float a, const float *x, float *y, int n) {
  for (int i = 0; i < n; ++i) y[i] += a * x[i];
}
template <int Rows, int Columns, typename T>
__device__ void flip(const T *from, T *to) {
  for (int i = threadIdx.x; i < Rows * Columns; i += blockDim.x)
    to[i % Columns * Rows + i / Columns] = from[i];
}
__cok__ {
  template <typename T> T total(const T *values, int count) {
    T sum = 0;
    while (count--) sum += values[count];
    return sum;
  }
  bool isOdd(int value) { return value & 1; }
}
__co_device__ extern "C" float warpSum(float value) {
  for (int bit = 16; bit; bit /= 2) value += __shfl_xor_sync(~0u, value, bit);
  return value;
}
namespace lib {
enum Mode { Double, Square };
template <Mode M, bool Negates> __device__ int apply(int x) {
  return (M == Double ? 2 * x : x * x) * (Negates ? -1 : 1);
}
__device__ int which(int) { return 1; }
__device__ int which(float) { return 2; }
__device__ int which(const f16 *) { return 3; }
__device__ int which(unsigned) { return 4; }
}
__device__ void count(int *counter) { atomicAdd(counter, 1); }
__device__ void twice(float *values, int n) {
  for (int i = 0; i < n; ++i) values[i] *= 2;
}

// The block has one thread, or each element would be updated many times.
__co__ void tiles(f32 a, f32 [N] x, f32 [N] y) {
  parallel b by cdiv(N, 1024) : block {
    xs = dma.copy x.chunkat(b) => shared;
    ys = dma.copy y.chunkat(b) => shared;
    call axpy(a, xs.data, ys.data, |ys.span|);
    dma.copy ys.data => y.chunkat(b);
  }
}

__co__ void transposed(global f32 [M, 32] a, global f32 [32, M] out) {
  parallel b by cdiv(M, 16) : block {
    shared f32 [16, 32] s;
    shared f32 [32, 16] t;
    dma.copy a.subspan(16, 32).at(b, 0) => s;
    parallel i by 96 : thread call flip<16, 32, f32>(s, t);
    dma.copy t => out.subspan(32, 16).at(0, b);
  }
}

// Without the call, the compiler would swizzle this buffer.
__co__ void plain_layout(f32 [32, 32] a, f32 [32, 32] out) {
  parallel b by 1 : block {
    s = dma.transp<1, 0> a => shared;
    call flip<32, 32>(s.data, out);
  }
}

__co__ void pipelined(global f32 [R, 64] a, global f32 [64] sum) {
  parallel b by 1 : block {
    shared f32 [64] partial {0};
    foreach r in R : pipeline(3) {
      row = dma.copy a.subspan(1, 64).at(r, 0) => shared;
      parallel t by 32 : thread call axpy(1, &row.data.at(0, 2 * t), &partial.at(2 * t), 2);
    }
    dma.copy partial => sum;
  }
}

__co__ void row_sums(global s32 [M, N] a, global s32 [M] out) {
  parallel i by M out.at(i) = call total(&a.at(i, 0), N);
}

__co__ void results(s32 [32] a, s32 [32, 4] out, f32 [32] sums) {
  parallel t by 32 {
    s32 x = call lib::apply<lib::Square, true>(a.at(t));
    out.at(t, 0) = x;
    x = call lib::apply<lib::Double, (1 > 2)>(t);
    x += call lib::which(t);
    out.at(t, 1) = x;
    if (call isOdd(a.at(t))) out.at(t, 2) = 1; else out.at(t, 2) = 0;
    local s32 [3] mine {t};
    out.at(t, 3) = call total(mine, |mine|);
    deduced = call warpSum(a.at(t));
    sums.at(t) = deduced;
  }
}

__co__ void overloads(s32 [4] out) {
  parallel by 1 {
    out.at(0) = call lib::which(7);
    out.at(1) = call lib::which(7.0f);
    out.at(2) = call lib::which(__to<"const f16 *">(nullptr));
    out.at(3) = call lib::which(7u);
  }
}

__co__ void every_thread(s32 [2] counters) {
  parallel b by 3 : block {
    call count(counters);
    parallel t by 40 : thread inthreads (t < 35) {
      call count(&counters.at(1));
      call count(&counters.at(1));
    }
  }
}

__co__ void fragment(f16 [16, 16] a, f16 [16, 16] b, f32 [16, 16] c) {
  parallel p by 1 : block parallel w by 1 : group {
    acc = mma.fill.f32 0.0f;
    x = mma.load a;
    y = mma.load b;
    mma.row.col acc, x, y;
    call twice(acc, 8);
    mma.store acc, c;
  }
}

// All threads get the same tile, so they copy it together.
__device__ int reversed(int tile, int count) { return max(count - 1 - tile, 0); }
__co__ void scheduled(global f32 [R, 64] a, global f32 [R, 64] out) {
  parallel b by 2 : block {
    shared f32 [1, 64] row;
    s32 step = b;
    while (call reversed(step, R + 1)) {
      s32 r = call reversed(step, R);
      dma.copy a.subspan(1, 64).at(r, 0) => row;
      sync.barrier : block;
      parallel t by 64 : thread out.at(step, t) = row.at(0, 63 - t);
      step += 2;
    }
  }
}

__device__ float cube(float x) { return x * x * x; }
__co__ void in_apply(f32 [96, 64] a) {
  parallel by 1 : block {
    frag f32 [96, 64] x;
    copy(x, a);
    apply {i, j} in x.span x.at(i, j) = call cube(x.at(i, j));
    copy(a, x);
  }
}

extern "C" __device__ int namesake() { return 9; }
__co__ void namesake(s32 [1] out) { parallel by 1 out.at(0) = call namesake(); }

__co__ void large_index(global s32 [1] out, s64 n) {
  parallel by 1 with i in [n] out.at(0) = call lib::which(#i);
}
"""


@pytest.fixture
def calls(build):
    return build(CALLS)


def integers(*shape, dtype=np.float32):
    return np.random.default_rng(0).integers(-8, 8, shape).astype(dtype)


def test_a_block_with_no_inner_level_calls_once(calls):
    x, y = integers(2500), np.ones(2500, np.float32)
    calls.tiles(3, x, y)
    np.testing.assert_array_equal(y, 3 * x + 1)


def test_barriers_surround_a_call(calls):
    a, out = integers(41, 32), np.zeros((32, 41), np.float32)
    calls.transposed(a, out)
    np.testing.assert_array_equal(out, a.T)


def test_a_buffer_that_cpp_sees_is_not_swizzled(calls):
    a, out = integers(32, 32), np.zeros((32, 32), np.float32)
    calls.plain_layout(a, out)
    np.testing.assert_array_equal(out, a)


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_a_call_in_a_pipelined_loop(calls, rows):
    a, out = integers(rows, 64), np.zeros(64, np.float32)
    calls.pipelined(a, out)
    np.testing.assert_array_equal(out, a.sum(0))


def test_a_pointer_to_const_is_only_read(calls):
    a, out = integers(5, 13, dtype=np.int32), np.zeros(5, np.int32)
    a.flags.writeable = False
    calls.row_sums(a, out)
    np.testing.assert_array_equal(out, a.sum(1))


def test_a_strided_array_has_no_address(calls):
    with pytest.raises(croq.Error, match="taking an address needs 'a' to be contiguous"):
        calls.row_sums(integers(5, 14, dtype=np.int32)[:, ::2], np.zeros(5, np.int32))


def test_results(calls):
    a, t = integers(32, dtype=np.int32), np.arange(32)
    out, sums = np.zeros((32, 4), np.int32), np.zeros(32, np.float32)
    calls.results(a, out, sums)
    np.testing.assert_array_equal(out.T, [-a * a, 2 * t + 1, a & 1, 3 * t])
    np.testing.assert_array_equal(sums, np.full(32, a.sum()))


def test_overloads(calls):
    out = np.zeros(4, np.int32)
    calls.overloads(out)
    assert out.tolist() == [1, 2, 3, 4]


def test_every_thread_calls(calls):
    counters = np.zeros(2, np.int32)
    calls.every_thread(counters)
    assert counters.tolist() == [3 * 40, 3 * 35 * 2]


def test_a_fragment_is_the_threads_share(calls):
    a, b = integers(16, 16, dtype=np.float16), integers(16, 16, dtype=np.float16).T.copy()
    c = np.zeros((16, 16), np.float32)
    calls.fragment(a, b, c)
    np.testing.assert_array_equal(c, 2 * (a.astype(np.float32) @ b))


def test_a_result_that_all_threads_share_can_steer_them(calls):
    a, out = integers(7, 64), np.zeros((7, 64), np.float32)
    calls.scheduled(a, out)
    np.testing.assert_array_equal(out, a[::-1, ::-1])


def test_a_call_for_each_element(calls):
    a = integers(96, 64)
    calls.in_apply(a)
    np.testing.assert_array_equal(a, integers(96, 64) ** 3)


def test_a_function_may_be_named_like_a_kernel(calls):
    out = np.zeros(1, np.int32)
    calls.namesake(out)
    assert out[0] == 9


def test_an_index_is_not_truncated(calls):
    out = np.zeros(1, np.int32)
    calls.large_index(out, 2**31 - 1)
    with pytest.raises(croq.Error, match="cannot hold 2147483648"):
        calls.large_index(out, 2**31)


LANGUAGE = r"""
#include <algorithm>
#include <cuda_fp16.h>
#pragma croq intrinsic prefix __popc
#pragma croq intrinsic namespace hw

namespace hw {
__device__ void put(int *where, int value) { *where = value; }
}
struct Row { int cells[9]; };
__device__ __noinline__ int weigh(Row row, int k) {
  row.cells[k] += 100;
  int sum = 0;
  for (int i = 0; i < 9; ++i) sum += row.cells[(i + k) % 9] * i + row.cells[i];
  return sum;
}
__device__ int weighTwice(int k) {
  Row row;
  for (int i = 0; i < 9; ++i) row.cells[i] = i * k;
  return weigh(row, k % 9) + weigh(row, 0);
}
__device__ int fibonacci(int n, int a = 0, int b = 1) { return n ? fibonacci(n - 1, b, a + b) : a; }
__constant__ int kPrimes[] = {2, 3, 5, 7};
__device__ int exchange(int value) {
  __shared__ int cells[32];
  cells[threadIdx.x] = value * kPrimes[threadIdx.x % 4];
  __syncthreads();
  return cells[31 - threadIdx.x];
}
__device__ float curve(float x) {
  return expf(x) + std::sqrt(fabsf(x)) + std::max(x, 0.0f) + min(x, 0.5f);
}
__device__ half blend(half a, bf16 b, f8_e4m3 c) { return a * a + half(b) + half(c); }

__co__ void structs(s32 [32, 3] out) {
  parallel t by 32 {
    out.at(t, 0) = call weighTwice(t);
    out.at(t, 1) = call fibonacci(t % 10);
    out.at(t, 2) = call exchange(t);
  }
}

__co__ void floats(f32 [N] x, f32 [N] y, f16 [N] z) {
  parallel i by N {
    y.at(i) = call curve(x.at(i));
    z.at(i) = call blend(__to<f16>(x.at(i)), __to<bf16>(x.at(i)), __to<f8_e4m3>(x.at(i)));
  }
}

__co__ void intrinsics(s32 [32] out) {
  parallel t by 32 hw::put(&out.at(t), 10 * __to<s32>(__popc(t)));
}

__co__ void statements(s32 [8] out, s32 k) {
  parallel t by 8 {
    s32 sum = t;
    __cpp__("for (int i = 0; i < k; ++i) sum += i;"
            "out[t] = sum;");
    out.at(t) += sum;
  }
}

namespace outer {
__device__ int answer() { return 42; }
__co__ void in_namespace(s32 [1] out) { parallel by 1 out.at(0) = call answer(); }
}

// The host's half of the file does not get in the way.
int main() {
  auto out = choreo::make_spandata<choreo::s32>(1);
  outer::in_namespace(out.view());
  std::cout << out[0];
}
"""


@pytest.fixture
def language(build):
    return build(LANGUAGE)


def test_structs_recursion_and_static_memory(language):
    def weigh(row, k):
        row = row + 100 * (np.arange(9) == k)
        return np.roll(row, -k) @ np.arange(9) + row.sum()

    t, out = np.arange(32), np.zeros((32, 3), np.int32)
    language.structs(out)
    rows = np.outer(t, np.arange(9))
    assert out[:, 0].tolist() == [weigh(row, k % 9) + weigh(row, 0) for k, row in enumerate(rows)]
    np.testing.assert_array_equal(out[:, 1], np.array([0, 1, 1, 2, 3, 5, 8, 13, 21, 34])[t % 10])
    np.testing.assert_array_equal(out[:, 2], (t * np.array([2, 3, 5, 7])[t % 4])[::-1])


def test_math_and_narrow_floats(language):
    x = np.linspace(-3, 3, 37, dtype=np.float32)
    y, z = np.zeros_like(x), np.zeros(37, np.float16)
    language.floats(x, y, z)
    wanted = np.exp(x) + np.sqrt(abs(x)) + np.maximum(x, 0) + np.minimum(x, 0.5)
    np.testing.assert_allclose(y, wanted, rtol=1e-6, atol=1e-6)
    a, b, c = (
        x.astype(dtype).astype(np.float32).astype(np.float16)
        for dtype in (np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn)
    )
    np.testing.assert_allclose(z, a * a + b + c, atol=2**-7)


def test_intrinsics(language):
    out = np.zeros(32, np.int32)
    language.intrinsics(out)
    assert out.tolist() == [10 * t.bit_count() for t in range(32)]


def test_cpp_statements_see_the_names_around_them(language):
    out = np.zeros(8, np.int32)
    language.statements(out, 5)
    np.testing.assert_array_equal(out, 2 * (np.arange(8) + 10))


def test_a_call_looks_in_its_namespace(language):
    out = np.zeros(1, np.int32)
    language.in_namespace(out)
    assert out[0] == 42


ASSEMBLY = r"""
__co__ void operands(s32 [N] a, s32 [N, 4] out, u64 [N] wide, f16 [N] h) {
  parallel i by N {
    s32 low = 0, high = 0, sum = a.at(i);
    asm("and.b32 %0, %2, %3; shr.s32 %1, %2, 2;" : "=&r"(low), "=r"(high) : "r"(a.at(i)), "n"(3));
    asm volatile("add.s32 %[x], %[x], %[y];" : [x] "+r"(sum) : [y] "r"(i) : "memory");
    out.at(i, 0) = low;
    out.at(i, 1) = high;
    out.at(i, 2) = sum;
    __asm__("mov.u32 %0, %%tid.x;" : "=r"(out.at(i, 3)));
    asm("not.b32 %0, %0;" : "=r"(wide.at(i)) : "0"(i));
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h.at(i)) : "f"(__to<f32>(a.at(i))));
  }
}

__co__ void addresses(s32 [64] out) {
  parallel b by 1 : block {
    shared s32 [64] s;
    parallel t by 64 : thread asm("st.u32 [%0], %1;" :: "l"(&s.at(63 - t)), "r"(t));
    dma.copy s => out;
  }
}

__co__ void labels(s32 [8] out) {
  parallel t by 8 foreach k in 2 : unroll(2)
    asm("{ .reg .pred p; setp.lt.s32 p, %1, 4; @p bra $skip%=; add.s32 %0, %0, 1; $skip%=: }"
        : "+r"(out.at(t)) : "r"(t));
}
"""


def test_assembly_operands(build, arch):
    a, i = integers(19, dtype=np.int32), np.arange(19)
    out, wide, h = np.zeros((19, 4), np.int32), np.zeros(19, np.uint64), np.zeros(19, np.float16)
    build(ASSEMBLY, arch=arch).operands(a, out, wide, h)
    np.testing.assert_array_equal(out.T, [a & 3, a >> 2, a + i, i])
    np.testing.assert_array_equal(wide, 2**32 - 1 - i)
    np.testing.assert_array_equal(h, a)


def test_assembly_writes_through_an_address(build):
    out = np.zeros(64, np.int32)
    build(ASSEMBLY).addresses(out)
    np.testing.assert_array_equal(out, np.arange(64)[::-1])


def test_assembly_labels_are_unique(build):
    out = np.zeros(8, np.int32)
    build(ASSEMBLY).labels(out)
    assert out.tolist() == [0] * 4 + [2] * 4


@pytest.mark.parametrize(
    ("cpp", "statements", "message"),
    [
        ("__device__ void f() { oops; }", "call f();", ":1:23: error: use of undeclared"),
        ("", "call f(1);", ":4:6: error: use of undeclared identifier 'f'"),
        (
            "__device__ void f(int);",
            "call f(1);",
            ":4:6: error: this call needs 'f(int)', which the file",
        ),
        (
            "#ifdef __CUDA_ARCH__\n#define ID threadIdx.x\n#endif\n"
            "__device__ int f() { return ID; }",
            "a.at(0, 0) = call f();",
            ":7:19: error: this function can tell threads apart",
        ),
        (
            "",
            "s = dma.copy.swiz<128> a => shared; call f(s.data);",
            ":4:42: error: cannot take the address of",
        ),
        (
            "",
            "s = dma.copy.async a => shared; call f(s.data); wait s;",
            ":4:38: error:",
        ),
    ],
)
def test_errors(compile_error, cpp, statements, message):
    source = (
        f"{cpp}\n__co__ void k(f16 [64, 64] a) {{\nparallel by 1 : block {{\n{statements}\n}}}}"
    )
    assert message in compile_error(source)
