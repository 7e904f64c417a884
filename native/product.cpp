#include "product.hpp"

#include <algorithm>

#include "simd.hpp"

namespace product {
namespace {

// A tile's sums, two vectors wide, stay in registers.
template <int kWide>
INLINED void by_tiles(Strided left, const float* right, float* out, int rows, int inner,
                      int columns) {
  using Floats = simd::Vector<float, kWide>;
  for (int top = 0; top < rows; top += kTileRows) {
    size_t row[kTileRows];  // past the end, the last is done again
    for (int i = 0; i < kTileRows; ++i) row[i] = std::min(top + i, rows - 1);
    for (int column = 0; column < columns; column += 2 * kWide) {
      Floats sums[kTileRows][2] = {};
      const float *a = left.first, *b = right + column;
      for (int k = 0; k < inner; ++k, a += left.across, b += columns) {
        const Floats first = ((const Floats*)b)[0], second = ((const Floats*)b)[1];
#pragma GCC unroll 6
        for (int i = 0; i < kTileRows; ++i) {
          const float factor = a[row[i] * left.down];
          sums[i][0] += factor * first;
          sums[i][1] += factor * second;
        }
      }
#pragma GCC unroll 6
      for (int i = 0; i < kTileRows; ++i) {
        Floats* to = (Floats*)(out + row[i] * columns + column);
        to[0] = sums[i][0];
        to[1] = sums[i][1];
      }
    }
  }
}

}  // namespace

WIDEST void multiply(Strided left, const float* right, float* out, int rows, int inner,
                     int columns) {
  if (HAS_AVX_512) return by_tiles<16>(left, right, out, rows, inner, columns);
  by_tiles<8>(left, right, out, rows, inner, columns);
}

}  // namespace product
