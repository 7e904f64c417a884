#include "nn/encoder.hpp"

#include <algorithm>
#include <cmath>

#include "nn/product.hpp"
#include "nn/sparse.hpp"
#include "pool.hpp"

namespace encoder {
namespace {

constexpr int kFewest = 12, kMost = 32;  // pictures in a forward job
constexpr float kNormEpsilon = 1e-5;     // torch's

using pool::jobs_for;
using pool::Span;

// Unrolled, since a short loop's tests would cost as much as its sums.
INLINED void add(const float* from, float* to, int size) {
  using Floats = simd::Vector<float, 8>;
  for (int i = 0; i < size; i += sparse::kStrip) {
    for (int v = 0; v < sparse::kStrip / 8; ++v)
      ((Floats*)(to + i))[v] += ((const Floats*)(from + i))[v];
  }
}

// The first layer's share of some pictures.
patches::Shape part(patches::Shape shape, Span span) {
  shape.pictures = span.count;
  return shape;
}

size_t action_row(Shape shape, Inputs inputs, size_t picture, int age) {
  return size_t(age * shape.kinds + inputs.actions[picture * shape.ages + age]) * shape.hidden;
}

// The mean of term(i). Eight running sums let the compiler vectorise it.
template <class Term>
INLINED float mean(int size, Term term) {
  float sums[8] = {};
  for (int i = 0; i < size; i += 8) {
    for (int j = 0; j < 8; ++j) sums[j] += term(i + j);
  }
  for (int j = 1; j < 8; ++j) sums[0] += sums[j];
  return sums[0] / size;
}

// From one picture's dense sums to its features.
WIDEST void finish(Trace& trace, size_t picture, Inputs inputs, Layers<const float> weights,
                   float* features) {
  const int hidden = trace.shape.hidden;
  float* sums = trace.sums + picture * hidden;
  add(weights.dense_bias, sums, hidden);
  if (trace.shape.layer_norm) {
    const float centre = mean(hidden, [&](int i) { return sums[i]; });
    for (int i = 0; i < hidden; ++i) sums[i] -= centre;
    const float variance = mean(hidden, [&](int i) { return sums[i] * sums[i]; });
    const float scale = trace.scales[picture] = 1 / std::sqrt(variance + kNormEpsilon);
    for (int i = 0; i < hidden; ++i) sums[i] *= scale;
  }
  std::copy_n(sums, hidden, features);
  for (int age = 0; age < trace.shape.ages; ++age) {
    add(weights.actions + action_row(trace.shape, inputs, picture, age), features, hidden);
  }
  for (int i = 0; i < hidden; ++i) features[i] = features[i] < 0 ? 0 : features[i];
}

// The reverse of `finish`. Gives the gradient of the dense sums, and adds to those of the weights
// that `finish` reads.
WIDEST void unfinish(const Trace& trace, size_t picture, Inputs inputs, const float* features,
                     const float* grad_output, float* __restrict sums_grad,
                     Layers<float> gradients) {
  const int hidden = trace.shape.hidden;
  for (int i = 0; i < hidden; ++i) {
    const float each = grad_output[i];
    sums_grad[i] = features[i] > 0 ? each : 0;
  }
  for (int age = 0; age < trace.shape.ages; ++age) {
    add(sums_grad, gradients.actions + action_row(trace.shape, inputs, picture, age), hidden);
  }
  if (trace.shape.layer_norm) {
    const float *sums = trace.sums + picture * hidden, scale = trace.scales[picture];
    const float shift = mean(hidden, [&](int i) { return sums_grad[i]; });
    const float stretch = mean(hidden, [&](int i) { return sums_grad[i] * sums[i]; });
    for (int i = 0; i < hidden; ++i) {
      sums_grad[i] = scale * (sums_grad[i] - shift - stretch * sums[i]);
    }
  }
  add(sums_grad, gradients.dense_bias, hidden);
}

}  // namespace

Trace forward(Shape shape, Inputs inputs, Layers<const float> weights, float* features,
              int threads) {
  Trace trace(shape);
  const size_t size = shape.map_size(), hidden = shape.hidden;
  const simd::Buffer paired = patches::in_pairs(shape.patches, weights.patches);
  // A picture's sums are the same in a job of any size, and a larger job reads the weights less.
  const int job_size = std::clamp(jobs_for(shape.pictures(), threads), kFewest, kMost);
  pool::run(threads, jobs_for(shape.pictures(), job_size), [&](int job) {
    const Span span(job, job_size, shape.pictures());
    float *maps = trace.maps + span.first * size, *sums = trace.sums + span.first * hidden;
    patches::forward(part(shape.patches, span), inputs.pixels + span.first * shape.patches.bytes(),
                     paired, weights.patches_bias, maps);
    std::fill_n(sums, span.count * hidden, 0);
    for (int block = 0; block < jobs_for(size, sparse::kBlock); ++block) {
      const auto [first, count] = Span(block, sparse::kBlock, size);
      const sparse::Pattern active = sparse::pattern(maps + first, size, span.count, count);
      sparse::add_product({active, maps + first, size, 1}, weights.dense + first * hidden, sums,
                          hidden);
    }
    for (size_t picture = span.first; picture < span.first + span.count; ++picture) {
      finish(trace, picture, inputs, weights, features + picture * hidden);
    }
  });
  return trace;
}

void backward(const Trace& trace, Inputs inputs, Layers<const float> weights, const float* features,
              const float* grad_output, Layers<float> gradients, int threads) {
  const Shape shape = trace.shape;
  const size_t pictures = shape.pictures(), size = shape.map_size(), hidden = shape.hidden;
  const size_t channels = shape.patches.channels, kernels = channels * shape.patches.patch_size();
  const size_t places = size / channels;

  // Each place of the maps is a job, with sums of its own for the first layer.
  const simd::Buffer kernel_sums(places * kernels), bias_sums(places * channels);
  std::fill_n(&kernel_sums[0], places * kernels, 0);
  std::fill_n(&bias_sums[0], places * channels, 0);
  std::fill_n(gradients.dense, size * hidden, 0);
  std::fill_n(gradients.dense_bias, hidden, 0);
  std::fill_n(gradients.actions, shape.ages * shape.kinds * hidden, 0);

  const simd::Buffer sums_grad(sparse::kBlock * hidden);
  for (int block = 0; block < jobs_for(pictures, sparse::kBlock); ++block) {
    const Span span(block, sparse::kBlock, pictures);
    for (int i = 0; i < span.count; ++i) {
      const size_t picture = span.first + i, at = picture * hidden;
      unfinish(trace, picture, inputs, features + at, grad_output + at, sums_grad + i * hidden,
               gradients);
    }
    pool::run(threads, places, [&](int place) {
      const size_t unit = place * channels;
      const float* maps = trace.maps + span.first * size + unit;
      const sparse::Pattern active = sparse::transposed_pattern(maps, size, span.count, channels);
      sparse::add_product({active, maps, 1, size}, sums_grad, gradients.dense + unit * hidden,
                          hidden);
      float maps_grad[sparse::kBlock * patches::kMostChannels] = {};
      sparse::sampled_product(weights.dense + unit * hidden, sums_grad,
                              {active, maps_grad, 1, channels}, hidden);
      patches::backward(part(shape.patches, span), place,
                        inputs.pixels + span.first * shape.patches.bytes(), active, maps_grad,
                        kernel_sums + place * kernels, bias_sums + unit);
    });
  }
  product::sum_rows(kernel_sums, places, kernels, gradients.patches);
  product::sum_rows(bias_sums, places, channels, gradients.patches_bias);
}

}  // namespace encoder
