#include "nn/convolution.hpp"

#include <algorithm>

#include "nn/product.hpp"
#include "nn/simd.hpp"
#include "pool.hpp"

namespace convolution {
namespace {

constexpr int kBackwardJob = 4;  // pictures
constexpr size_t kLanes = product::kNarrowest;

using Floats = simd::Vector<float, kLanes>;

// Calls visit(place in the picture, place in the matrix) for each vector of each patch.
template <class Visit>
INLINED void each_vector(Shape shape, Visit visit) {
  const size_t pitch = shape.width * shape.depth, length = shape.side * shape.depth;
  const size_t rows = shape.rows(), columns = shape.columns();
  const size_t step = shape.stride * shape.depth, size = shape.patch_size();
  // The columns are innermost because they are the longest loop.
  for (size_t row = 0; row < rows; ++row) {
    for (size_t line = 0; line < shape.side; ++line) {
      for (size_t i = 0; i < length; i += kLanes) {
        const size_t in_picture = (row * shape.stride + line) * pitch + i;
        const size_t in_matrix = row * columns * size + line * length + i;
        for (size_t column = 0; column < columns; ++column) {
          visit(in_picture + column * step, in_matrix + column * size);
        }
      }
    }
  }
}

template <class Level>
INLINED void unfold_from(Shape shape, const Level* picture, const float* means, float* matrix) {
  // Memory is quickest read in order, which the patches are not.
  for (size_t i = 0; i < shape.picture_size(); i += 64 / sizeof(Level))
    __builtin_prefetch(picture + i);
  each_vector(shape, [=](size_t from, size_t to) {
    // Bytes reach floats soonest by way of whole numbers of the same width.
    simd::Vector<decltype(+*picture), kLanes> widened;
    for (size_t i = 0; i < kLanes; ++i) widened[i] = picture[from + i];
    Floats levels = __builtin_convertvector(widened, Floats);
    if (means) levels -= *(const Floats*)(means + from);
    *(Floats*)(matrix + to) = levels;
  });
}

// From one picture to its matrix, of [patches, patch size].
WIDEST void unfold(Shape shape, Input input, size_t picture, float* matrix) {
  const size_t first = picture * shape.picture_size();
  if (input.bytes) return unfold_from(shape, input.bytes + first, input.means, matrix);
  unfold_from(shape, input.floats + first, input.means, matrix);
}

// The reverse of `unfold`, for gradients: where patches overlap, they add up.
WIDEST void fold(Shape shape, const float* matrix, float* picture) {
  std::fill_n(picture, shape.picture_size(), 0);
  each_vector(shape, [=](size_t to, size_t from) {
    *(Floats*)(picture + to) += *(const Floats*)(matrix + from);
  });
}

// From one picture's sums to its map, in place.
WIDEST void finish(Shape shape, const float* bias, float* map) {
  const size_t size = shape.map_size(), channels = shape.channels;
  for (size_t c = 0; c < channels; c += kLanes) {
    for (size_t at = c; at < size; at += channels) {
      const Floats sums = *(Floats*)(map + at) + *(const Floats*)(bias + c);
      *(Floats*)(map + at) = sums < 0 ? 0 : sums;
    }
  }
}

// The reverse of `finish`: the gradient before the ReLU, which is also added to that of the bias.
WIDEST void unfinish(Shape shape, const float* map, const float* grad_output, float* passed,
                     float* bias) {
  const size_t size = shape.map_size(), channels = shape.channels;
  for (size_t c = 0; c < channels; c += kLanes) {
    Floats sum = {};
    for (size_t at = c; at < size; at += channels) {
      const Floats each = *(const Floats*)(grad_output + at);
      sum += *(Floats*)(passed + at) = *(const Floats*)(map + at) > 0 ? each : 0;
    }
    *(Floats*)(bias + c) += sum;
  }
}

}  // namespace

void forward(Shape shape, Input input, const float* kernels, const float* bias, float* maps,
             int threads) {
  const size_t size = shape.patch_size(), channels = shape.channels;
  const simd::Buffer transposed(size * channels);
  for (size_t c = 0; c < channels; ++c) {
    for (size_t i = 0; i < size; ++i) transposed[i * channels + c] = kernels[c * size + i];
  }
  pool::run(threads, shape.pictures, [&](size_t picture) {
    const simd::Buffer matrix(shape.patches() * size);
    float* map = maps + picture * shape.map_size();
    unfold(shape, input, picture, matrix);
    product::multiply({matrix, size, 1}, transposed, map, shape.patches(), size, channels);
    finish(shape, bias, map);
  });
}

void backward(Shape shape, Input input, const float* kernels, const float* maps,
              const float* grad_output, Gradients gradients, int threads) {
  const size_t patches = shape.patches(), size = shape.patch_size(), channels = shape.channels;
  const size_t weights = channels * size, jobs = pool::jobs_for(shape.pictures, kBackwardJob);
  const simd::Buffer kernel_sums(jobs * weights), bias_sums(jobs * channels);
  pool::run(threads, jobs, [&](size_t job) {
    const auto [first, count] = pool::Span(job, kBackwardJob, shape.pictures);
    const simd::Buffer matrix(patches * size), passed(shape.map_size()), each(count * weights);
    std::fill_n(bias_sums + job * channels, channels, 0);
    for (int i = 0; i < count; ++i) {
      const size_t picture = first + i, at = picture * shape.map_size();
      unfinish(shape, maps + at, grad_output + at, passed, bias_sums + job * channels);
      unfold(shape, input, picture, matrix);
      product::multiply({passed, 1, channels}, matrix, each + i * weights, channels, patches, size);
      if (!gradients.input) continue;
      product::multiply({passed, channels, 1}, kernels, matrix, patches, channels, size);
      fold(shape, matrix, gradients.input + picture * shape.picture_size());
    }
    product::sum_rows(each, count, weights, kernel_sums + job * weights);
  });
  product::sum_rows(kernel_sums, jobs, weights, gradients.kernels);
  product::sum_rows(bias_sums, jobs, channels, gradients.bias);
}

}  // namespace convolution
