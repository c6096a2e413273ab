// Compiled for both the host and PTX; the two must agree on every input.

using u64 = unsigned long long;
using u128 = unsigned __int128;

#ifdef __NVPTX__
#define CONSTANT __attribute__((address_space(4)))
#else
#define CONSTANT
#endif

namespace {

CONSTANT const short primes[] = {2, -3, 5, -7, 11, -13, 17, -19};
const char *const words[] = {"tile", "warp", "lane"};

struct Record {
  char tag;
  short values[7];
  double weight;
};

// With short pointers, LLVM 22 cannot compile a call that passes a structure.
#ifndef SHORT_POINTERS
[[gnu::noinline]]
#endif
Record update(Record record, unsigned index) {
  record.values[index % 7] += record.tag;
  record.weight *= 0.5;
  return record;
}

[[gnu::noinline]] void swapIfGreater(unsigned &a, unsigned &b) {
  if (a <= b)
    return;
  unsigned greater = a;
  a = b;
  b = greater;
}

template <typename T>
void integers(T a, T b, u64 *&out) {
  constexpr int bits = 8 * sizeof(T);
  T divisor = b == 0 || b == T(-1) ? 7 : b, sum = 0;
  const T results[] = {T(a + b),
                       T(a - b),
                       T(u64(a) * u64(b)),
                       T(a / divisor),
                       T(a % divisor),
                       T(a / 10),
                       T(a >> (b & (bits - 1))),
                       T(u64(a) << (b & (bits - 1))),
                       a < b ? a : b,
                       T(~a & b),
                       T(a >> 3 & 15),
                       T(__builtin_add_overflow(a, b, &sum)),
                       T(__builtin_mul_overflow(a, b, &sum))};
  for (T result : results)
    *out++ = result;
}

template <typename T>
void floats(T a, T b, u64 *&out) {
  const T results[] = {T(a + b), T(a - b),      T(a * b),  T(a / b),
                       T(-a),    a < b ? a : b, T(a >= b), T(int(a))};
  for (T result : results)
    *out++ = __builtin_bit_cast(u64, double(result));
}

template <typename T, int count>
void vectors(u64 a, u64 b, u64 *&out) {
  using Vector [[gnu::vector_size(sizeof(T) * count)]] = T;
  Vector x, y;
  __builtin_memcpy(&x, &a, sizeof(x));
  __builtin_memcpy(&y, &b, sizeof(y));
  Vector result = __builtin_elementwise_max(x + y, x * y) ^ (x >> 1);
  __builtin_memcpy(out++, &result, sizeof(result));
}

u64 branches(u64 a, u64 b) {
  for (unsigned step = a % 23; step != 0; --step, a >>= 2) {
    switch (a % 9) {
    case 0:
      b += step;
      break;
    case 1:
      b *= 3;
      break;
    case 2:
      b ^= a;
      continue;
    case 3:
      b /= step;
      break;
    case 4:
      b = ~b;
      break;
    case 5:
      return b;
    case 6:
      b -= a;
      break;
    default:
      b <<= 1;
    }
    ++b;
  }
  return b;
}

void compute(u64 a, u64 b, u64 *out) {
  integers<signed char>(a, b, out);
  integers<unsigned char>(a, b, out);
  integers<short>(a, b, out);
  integers<unsigned short>(a, b, out);
  integers<int>(a, b, out);
  integers<unsigned>(a, b, out);
  integers<long long>(a, b, out);
  integers<u64>(a, b, out);
  float x = float(short(a)) / 64, y = float(short(b) | 1) / 128;
  floats<float>(x, y, out);
  floats<double>(double(int(a)) / 3, double(b | 1), out);
  floats<_Float16>(x, y, out);
  vectors<signed char, 4>(a, b, out);
  vectors<unsigned short, 2>(a, b, out);
  vectors<int, 2>(a, b, out);

  u128 wide = (u128(a) << 64 | b) * b + a;
  *out++ = wide >> (a & 127);
  *out++ = wide / (b | 1);
  *out++ = __builtin_popcountll(a) + 64 * __builtin_clzll(a | 1);
  *out++ = __builtin_ctz(unsigned(b) | 1u << 31);
  *out++ = __builtin_bswap64(a) ^ __builtin_bitreverse32(b);
  *out++ = __builtin_rotateleft64(a, b) + __builtin_rotateright32(a, b);
  *out++ = __builtin_bit_cast(unsigned,
                              __builtin_fmaf(x, y, __builtin_sqrtf(y * y)));
  *out++ = (long long)__builtin_copysignf(
      __builtin_floorf(x) + __builtin_roundf(y), y);
  *out++ = primes[a % 8] + words[b % 3][a % 4];
  *out++ = branches(a, b);

  Record record = update({char(a & 63), {1, 2, 3, 4, 5, 6, 7}, x}, b);
  *out++ = record.values[a % 7] + (long long)record.weight;
  unsigned digits[8];
  for (unsigned i = 0; i < 8; ++i)
    digits[i] = a >> 8 * i & 255;
  for (unsigned i = 0; i < 49; ++i)
    swapIfGreater(digits[i % 7], digits[i % 7 + 1]);
  *out++ = digits[b % 8];
}

} // namespace

constexpr int resultsPerInput = 160;

#ifdef __NVPTX__
extern "C" [[clang::nvptx_kernel]] void run(const u64 *inputs, u64 *out) {
  int i = __nvvm_read_ptx_sreg_tid_x();
  compute(inputs[2 * i], inputs[2 * i + 1], out + i * resultsPerInput);
}
#else
extern "C" void run(const u64 *inputs, u64 *out, int count) {
  for (int i = 0; i < count; ++i)
    compute(inputs[2 * i], inputs[2 * i + 1], out + i * resultsPerInput);
}
#endif
