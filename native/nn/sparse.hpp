// Products that skip the zeros after a ReLU, which are about 70% of a map.
//
// A matrix is taken a block at a time, so that a row's pattern is one word, and so that the rows
// of the other matrix stay in the nearest cache.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sparse {

constexpr int kBlock = 64;              // the most rows and columns
constexpr int kLanes = 8, kStrip = 32;  // that sizes must be multiples of, as each function says

// Where a block is not zero: a bit for each column.
struct Pattern {
  int rows;
  uint64_t bits[kBlock];
};

// Of a block whose rows are `pitch` apart. The columns are a multiple of kStrip.
Pattern pattern(const float* block, size_t pitch, int rows, int columns);
// Of such a block's transpose. The columns are a multiple of kLanes.
Pattern transposed_pattern(const float* block, size_t pitch, int rows, int columns);

template <class Float>
struct Block {
  const Pattern& pattern;
  Float* first;
  size_t down, across;  // from one row to the next, and from one column to the next
};

// out [rows, width] += left [rows, columns] times right [columns, width]. The width is a multiple
// of kLanes.
void add_product(Block<const float> left, const float* right, float* out, int width);

// out [rows, columns] = left [rows, width] times the transpose of right [columns, width], but only
// within the pattern. The width is a multiple of kStrip.
void sampled_product(const float* left, const float* right, Block<float> out, int width);

}  // namespace sparse
