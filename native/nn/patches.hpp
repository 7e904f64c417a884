// A convolution over patches that don't overlap, and its ReLU, straight from 8-bit pixels. Most of
// a small picture is black, and this skips the black.
#pragma once

#include <cstdint>

#include "nn/simd.hpp"
#include "nn/sparse.hpp"

namespace patches {

constexpr int kLanes = 8;  // a patch's line, and the channels, are a multiple of this
constexpr int kMostChannels = 32;

struct Shape {
  int pictures, height, pitch;  // the pitch is a line's length, in bytes
  int side, run;                // a patch is `side` lines of `run` bytes
  int channels;

  size_t bytes() const { return size_t(height) * pitch; }  // of a picture
  int patch_size() const { return side * run; }
  int rows() const { return height / side; }
  int columns() const { return pitch / run; }
};

// From weights of [channels, patch size], those that `forward` takes.
simd::Buffer in_pairs(Shape shape, const float* weights);

// Maps are [pictures, rows, columns, channels].
void forward(Shape shape, const uint8_t* pixels, const float* paired, const float* bias,
             float* maps);

// Adds to the gradients of the weights and the bias, for one place of the maps in at most
// sparse::kBlock pictures. Its `gradient` is [pictures, channels], and 0 where the ReLU was not
// `active`, which is [channels, pictures].
void backward(Shape shape, int place, const uint8_t* pixels, sparse::Pattern active,
              const float* gradient, float* weights, float* bias);

}  // namespace patches
