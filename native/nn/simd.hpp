// Vectors of the compiler's, which it maps to whatever registers the processor has.
#pragma once

#include <cstddef>
#include <memory>

// A WIDEST function is compiled for AVX-512 and for AVX2 too, where one can be chosen at run time.
// Its helpers must be INLINED, to be compiled with it. No header may declare it: Clang would then
// have other files call its AVX-512 version, whatever the processor.
#if !defined(__x86_64__) || !defined(__GLIBC__) || !__has_attribute(target_clones)
#define WIDEST
#define HAS_AVX_512 false
#define HAS_AVX2 false
#elif __GNUC__ >= 12
#define WIDEST __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define HAS_AVX_512 __builtin_cpu_supports("x86-64-v4")
#define HAS_AVX2 __builtin_cpu_supports("x86-64-v3")
#else  // older GCCs and Clang choose by one feature, so AVX2 comes without fused multiply-adds
#define WIDEST __attribute__((target_clones("avx512f", "avx2", "default")))
#define HAS_AVX_512 __builtin_cpu_supports("avx512f")
#define HAS_AVX2 __builtin_cpu_supports("avx2")
#endif
#define INLINED inline __attribute__((always_inline))

namespace simd {

// GCC keeps one that is wider than a register in memory, which is several times slower. So hot
// loops have versions of 16, 8 and 4 floats, of which the last is for ARM and for x86 without AVX2.
template <class T, int kSize>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kSize * sizeof(T)), aligned(1), may_alias));
};
template <class T, int kSize>
using Vector = typename VectorOf<T, kSize>::Type;

INLINED void add(const float* __restrict from, float* __restrict to, int size) {
  for (int i = 0; i < size; ++i) to[i] += from[i];
}

// Floats that begin on a cache line, and hold nothing in particular at first.
class Buffer {
 public:
  explicit Buffer(size_t size) : lines_(new Line[size / 16 + 1]) {}
  operator float*() const { return lines_[0].floats; }

 private:
  struct alignas(64) Line {
    float floats[16];
  };
  std::unique_ptr<Line[]> lines_;
};

}  // namespace simd
