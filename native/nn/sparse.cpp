#include "nn/sparse.hpp"

#include <algorithm>

#include "nn/simd.hpp"

namespace sparse {
namespace {

constexpr int kHalf = 32;  // bits, which is what a float's lane holds

template <int kWide>
using Floats = simd::Vector<float, kWide>;

INLINED size_t lowest(uint64_t bits) { return unsigned(__builtin_ctzll(bits)); }

// A strip of kVectors stays in registers, while the other matrix's rows go by.
template <int kWide, int kVectors>
INLINED void product(Block<const float> left, const float* right, float* out, size_t width) {
  for (int row = 0; row < left.pattern.rows; ++row, left.first += left.down) {
    for (size_t x = 0; x < width; x += kWide * kVectors, out += kWide * kVectors) {
      Floats<kWide> sums[kVectors];
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) sums[v] = ((const Floats<kWide>*)out)[v];
      for (uint64_t bits = left.pattern.bits[row]; bits; bits &= bits - 1) {
        const size_t column = lowest(bits);
        const float factor = left.first[column * left.across];
        const auto* terms = (const Floats<kWide>*)(right + column * width + x);
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v) sums[v] += factor * terms[v];
      }
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) ((Floats<kWide>*)out)[v] = sums[v];
    }
  }
}

template <int kWide>
INLINED float total(const Floats<kWide>& lanes) {
  if constexpr (kWide == 4) {
    return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
  } else {
    const auto* halves = (const Floats<kWide / 2>*)&lanes;
    return total<kWide / 2>(halves[0] + halves[1]);
  }
}

// The lanes are added up in a loop of their own, since a long chain of sums would stall the next.
template <int kWide, int kVectors>
INLINED void sample(const float* left, const float* right, Block<float> out, size_t width) {
  for (int row = 0; row < out.pattern.rows; ++row, out.first += out.down) {
    Floats<kWide> lanes[kBlock];
    for (size_t x = 0; x < width; x += kWide * kVectors, left += kWide * kVectors) {
      Floats<kWide> factors[kVectors], *next = lanes;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) factors[v] = ((const Floats<kWide>*)left)[v];
      for (uint64_t bits = out.pattern.bits[row]; bits; bits &= bits - 1, ++next) {
        const auto* terms = (const Floats<kWide>*)(right + lowest(bits) * width + x);
        Floats<kWide> sums[2] = {x ? *next : Floats<kWide>{}, {}};
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v) sums[v % 2] += factors[v] * terms[v];
        *next = sums[0] + sums[1];
      }
    }
    const Floats<kWide>* next = lanes;
    for (uint64_t bits = out.pattern.bits[row]; bits; bits &= bits - 1) {
      out.first[lowest(bits) * out.across] = total<kWide>(*next++);
    }
  }
}

}  // namespace

// Outside that namespace, where Clang 16 would leave out what they call.
WIDEST void add_product_widely(Block<const float> left, const float* right, float* out, int width) {
  if (HAS_AVX_512 && width % 128 == 0) return product<16, 8>(left, right, out, width);
  if (HAS_AVX2 && width % 64 == 0) return product<8, 8>(left, right, out, width);
  if (width % kStrip == 0) return product<4, 8>(left, right, out, width);
  product<4, 2>(left, right, out, width);
}

WIDEST void sampled_product_widely(const float* left, const float* right, Block<float> out,
                                   int width) {
  if (HAS_AVX_512 && width % 128 == 0) return sample<16, 8>(left, right, out, width);
  if (HAS_AVX2 && width % 64 == 0) return sample<8, 8>(left, right, out, width);
  sample<4, 8>(left, right, out, width);
}

WIDEST void mark_rows(const float* block, size_t pitch, int rows, int columns, uint64_t* bits) {
  for (int row = 0; row < rows; ++row, block += pitch) {
    for (int first = 0; first < columns; first += kHalf) {
      uint32_t half = 0;
#pragma GCC unroll 1
      for (int i = 0; i < kHalf; ++i) half |= uint32_t(block[first + i] != 0) << i;
      bits[row] |= uint64_t(half) << first;
    }
  }
}

WIDEST void mark_columns(const float* block, size_t pitch, int rows, int columns, uint64_t* bits) {
  for (int column = 0; column < columns; column += kLanes) {
    for (int first = 0; first < rows; first += kHalf) {
      simd::Vector<uint32_t, kLanes> halves = {};
      for (int row = std::min(rows, first + kHalf); row-- > first;) {
        const auto some = *(const simd::Vector<float, kLanes>*)(block + row * pitch + column) != 0;
        halves = halves + halves - (decltype(halves))some;  // true is -1
      }
      for (int i = 0; i < kLanes; ++i) bits[column + i] |= uint64_t(halves[i]) << first;
    }
  }
}

Pattern pattern(const float* block, size_t pitch, int rows, int columns) {
  Pattern found{rows, {}};
  mark_rows(block, pitch, rows, columns, found.bits);
  return found;
}

Pattern transposed_pattern(const float* block, size_t pitch, int rows, int columns) {
  Pattern found{columns, {}};
  mark_columns(block, pitch, rows, columns, found.bits);
  return found;
}

void add_product(Block<const float> left, const float* right, float* out, int width) {
  add_product_widely(left, right, out, width);
}

void sampled_product(const float* left, const float* right, Block<float> out, int width) {
  sampled_product_widely(left, right, out, width);
}

}  // namespace sparse
