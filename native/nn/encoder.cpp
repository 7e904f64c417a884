#include "nn/encoder.hpp"

#include <algorithm>
#include <cmath>

#include "nn/product.hpp"
#include "pool.hpp"

namespace encoder {
namespace {

// Pictures, or rows of weights, in one job.
constexpr int kForwardJob = 2 * product::kTileRows, kBackwardJob = 4 * product::kTileRows;
constexpr float kNormEpsilon = 1e-5;  // torch's

using pool::jobs_for;
using pool::Span;
using simd::add;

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

// The reverse of `finish`: the gradient before the ReLU, and that of the dense sums.
WIDEST void unfinish(const Trace& trace, size_t picture, const float* features,
                     const float* grad_output, float* __restrict passed,
                     float* __restrict sums_grad) {
  const int hidden = trace.shape.hidden;
  for (int i = 0; i < hidden; ++i) {
    const float each = grad_output[i];
    sums_grad[i] = passed[i] = features[i] > 0 ? each : 0;
  }
  if (!trace.shape.layer_norm) return;
  const float *sums = trace.sums + picture * hidden, scale = trace.scales[picture];
  const float shift = mean(hidden, [&](int i) { return passed[i]; });
  const float stretch = mean(hidden, [&](int i) { return passed[i] * sums[i]; });
  for (int i = 0; i < hidden; ++i) sums_grad[i] = scale * (passed[i] - shift - stretch * sums[i]);
}

WIDEST void actions_gradient(Shape shape, Inputs inputs, const float* passed, float* out) {
  std::fill_n(out, size_t(shape.ages) * shape.kinds * shape.hidden, 0);
  for (size_t picture = 0; picture < size_t(shape.pictures()); ++picture) {
    for (int age = 0; age < shape.ages; ++age) {
      add(passed + picture * shape.hidden, out + action_row(shape, inputs, picture, age),
          shape.hidden);
    }
  }
}

}  // namespace

Trace forward(Shape shape, Inputs inputs, Layers<const float> weights, float* features,
              int threads) {
  Trace trace(shape);
  const size_t size = shape.map_size(), hidden = shape.hidden;
  const simd::Buffer paired = patches::in_pairs(shape.patches, weights.patches);
  pool::run(threads, jobs_for(shape.pictures(), kForwardJob), [&](int job) {
    const Span span(job, kForwardJob, shape.pictures());
    float* maps = trace.maps + span.first * size;
    patches::forward(part(shape.patches, span), inputs.pixels + span.first * shape.patches.bytes(),
                     paired, weights.patches_bias, maps);
    product::multiply({maps, size, 1}, weights.dense, trace.sums + span.first * hidden, span.count,
                      size, hidden);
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
  const int picture_jobs = jobs_for(pictures, kBackwardJob);

  const simd::Buffer transposed(hidden * size);
  pool::run(threads, size / product::kTileWidth, [&](int job) {
    const Span span(job, product::kTileWidth, size);
    for (size_t unit = 0; unit < hidden; ++unit) {
      for (size_t i = span.first; i < span.first + span.count; ++i) {
        transposed[unit * size + i] = weights.dense[i * hidden + unit];
      }
    }
  });

  // Down through the layers. Each job has its own sums for the first.
  const simd::Buffer passed(pictures * hidden), sums_grad(pictures * hidden);
  const simd::Buffer kernel_sums(picture_jobs * kernels), bias_sums(picture_jobs * channels);
  pool::run(threads, picture_jobs, [&](int job) {
    const Span span(job, kBackwardJob, pictures);
    for (size_t picture = span.first; picture < span.first + span.count; ++picture) {
      const size_t at = picture * hidden;
      unfinish(trace, picture, features + at, grad_output + at, passed + at, sums_grad + at);
    }
    const simd::Buffer maps_grad(span.count * size);
    product::multiply({sums_grad + span.first * hidden, hidden, 1}, transposed, maps_grad,
                      span.count, hidden, size);
    patches::backward(part(shape.patches, span), inputs.pixels + span.first * shape.patches.bytes(),
                      trace.maps + span.first * size, maps_grad, kernel_sums + job * kernels,
                      bias_sums + job * channels);
  });

  // The sums over all pictures. One job does the small layers, and the others the dense one.
  pool::run(threads, 1 + jobs_for(size, kBackwardJob), [&](int job) {
    if (job == 0) {
      product::sum_rows(kernel_sums, picture_jobs, kernels, gradients.patches);
      product::sum_rows(bias_sums, picture_jobs, channels, gradients.patches_bias);
      product::sum_rows(sums_grad, pictures, hidden, gradients.dense_bias);
      return actions_gradient(shape, inputs, passed, gradients.actions);
    }
    const Span span(job - 1, kBackwardJob, size);
    product::multiply({trace.maps + span.first, 1, size}, sums_grad,
                      gradients.dense + span.first * hidden, span.count, pictures, hidden);
  });
}

}  // namespace encoder
