// The product of two matrices that are small enough to stay in a core's cache.
#pragma once

#include <cstddef>

namespace product {

constexpr int kTileRows = 6;   // work is wasted unless the rows are a multiple of this
constexpr int kNarrowest = 8;  // the columns must be a multiple of this

struct Strided {
  const float* first;
  size_t down, across;  // from one row to the next, and from one column to the next
};

// out [rows, columns] = left [rows, inner] times right [inner, columns].
void multiply(Strided left, const float* right, float* out, int rows, int inner, int columns);

// out [size] = the sum of rows [count, size].
void sum_rows(const float* rows, int count, int size, float* out);

}  // namespace product
