// A convolution and its ReLU, forward and backward. A picture's patches are laid out as the rows of
// a matrix, which is multiplied by the kernels while it is still in the cache.
//
// The jobs are the same for any number of threads, and so are the results.
#pragma once

#include <cstddef>
#include <cstdint>

namespace convolution {

// The channels, and a patch's line (side * depth), must be a multiple of product::kNarrowest.
struct Shape {
  size_t pictures, height, width, depth;
  size_t side, stride, channels;

  size_t rows() const { return (height - side) / stride + 1; }
  size_t columns() const { return (width - side) / stride + 1; }
  size_t patches() const { return rows() * columns(); }
  size_t patch_size() const { return side * side * depth; }
  size_t picture_size() const { return height * width * depth; }
  size_t map_size() const { return patches() * channels; }
};

// [pictures, height, width, depth], as either bytes or floats.
struct Input {
  const uint8_t* bytes;
  const float* floats;
  const float* means;  // null, or one picture's, which is taken from each
};

struct Gradients {
  float *kernels, *bias;
  float* input;  // null if it is not wanted
};

// Kernels are [channels, side, side, depth], and maps [pictures, rows, columns, channels].
void forward(Shape shape, Input input, const float* kernels, const float* bias, float* maps,
             int threads);

// `grad_output` is the gradient of the maps.
void backward(Shape shape, Input input, const float* kernels, const float* maps,
              const float* grad_output, Gradients gradients, int threads);

}  // namespace convolution
