// Mario's pixel encoder, forward and backward: patches, a dense layer, perhaps a layer norm, the
// past actions, and a ReLU. mario/models/encoders.py has the same sums in torch.
//
// The results are the same for any number of threads.
#pragma once

#include <cstdint>

#include "nn/patches.hpp"
#include "nn/simd.hpp"

namespace encoder {

struct Shape {
  patches::Shape patches;
  int hidden;
  int ages, kinds;  // of past actions
  bool layer_norm;

  int pictures() const { return patches.pictures; }
  int map_size() const { return patches.rows() * patches.columns() * patches.channels; }
};

struct Inputs {
  const uint8_t* pixels;
  const int64_t* actions;  // [pictures, ages]
};

// The weights, or their gradients.
template <class Float>
struct Layers {
  Float *patches, *patches_bias;
  Float *dense, *dense_bias;  // [map size, hidden] and [hidden]
  Float* actions;             // [ages * kinds, hidden]
};

// What a forward pass keeps for the backward one.
struct Trace {
  explicit Trace(Shape shape)
      : shape(shape),
        maps(size_t(shape.pictures()) * shape.map_size()),
        sums(size_t(shape.pictures()) * shape.hidden),
        scales(shape.pictures()) {}

  Shape shape;
  simd::Buffer maps;
  simd::Buffer sums, scales;  // the dense layer's after the norm, and what it multiplied them by
};

// Features are [pictures, hidden].
Trace forward(Shape shape, Inputs inputs, Layers<const float> weights, float* features,
              int threads);

// `grad_output` is the gradient of the features.
void backward(const Trace& trace, Inputs inputs, Layers<const float> weights, const float* features,
              const float* grad_output, Layers<float> gradients, int threads);

}  // namespace encoder
