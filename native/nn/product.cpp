#include "nn/product.hpp"

#include <algorithm>

#include "nn/simd.hpp"

namespace product {
namespace {

// A tile's sums stay in registers. Does the columns from `first` that fill whole tiles, and returns
// where those end.
template <int kWide, int kVectors>
INLINED int by_tiles(Strided left, const float* right, float* out, int rows, int inner, int columns,
                     int first) {
  using Floats = simd::Vector<float, kWide>;
  const int end = columns - (columns - first) % (kVectors * kWide);
  for (int top = 0; top < rows && first < end; top += kTileRows) {
    size_t row[kTileRows];  // past the end, the last is done again
    for (int i = 0; i < kTileRows; ++i) row[i] = std::min(top + i, rows - 1);
    for (int column = first; column < end; column += kVectors * kWide) {
      Floats sums[kTileRows][kVectors] = {};
      const float *a = left.first, *b = right + column;
      for (int k = 0; k < inner; ++k, a += left.across, b += columns) {
#pragma GCC unroll 6
        for (int i = 0; i < kTileRows; ++i) {
          const float factor = a[row[i] * left.down];
          for (int v = 0; v < kVectors; ++v) sums[i][v] += factor * ((const Floats*)b)[v];
        }
      }
#pragma GCC unroll 6
      for (int i = 0; i < kTileRows; ++i) {
        Floats* to = (Floats*)(out + row[i] * columns + column);
        for (int v = 0; v < kVectors; ++v) to[v] = sums[i][v];
      }
    }
  }
  return end;
}

WIDEST void multiply_widely(Strided left, const float* right, float* out, int rows, int inner,
                            int columns) {
  int done = 0;
  if (HAS_AVX_512) {
    done = by_tiles<16, 2>(left, right, out, rows, inner, columns, done);
    done = by_tiles<16, 1>(left, right, out, rows, inner, columns, done);
  }
  if (HAS_AVX2) {
    done = by_tiles<8, 2>(left, right, out, rows, inner, columns, done);
    done = by_tiles<8, 1>(left, right, out, rows, inner, columns, done);
  }
  by_tiles<4, 2>(left, right, out, rows, inner, columns, done);
}

WIDEST void sum_rows_widely(const float* rows, int count, int size, float* out) {
  std::fill_n(out, size, 0);
  for (size_t row = 0; row < size_t(count); ++row) simd::add(rows + row * size, out, size);
}

}  // namespace

void multiply(Strided left, const float* right, float* out, int rows, int inner, int columns) {
  multiply_widely(left, right, out, rows, inner, columns);
}

void sum_rows(const float* rows, int count, int size, float* out) {
  sum_rows_widely(rows, count, size, out);
}

}  // namespace product
