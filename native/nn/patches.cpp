#include "nn/patches.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace patches {
namespace {

constexpr float kBrightest = 255;
constexpr int kChunk = 160;  // patches whose gradients fit the nearest cache together

using simd::Vector;

// The work is done on strips of kWide pixels, which fill a vector register as floats.
template <int kWide>
INLINED bool is_lit(const uint8_t* strip) {
  uint64_t eights[kWide / 8], any = 0;
  std::memcpy(eights, strip, kWide);
  for (uint64_t eight : eights) any |= eight;
  return any;
}

template <int kWide>
INLINED void convert(const uint8_t* strip, float* levels) {
  Vector<int32_t, kWide> ints;
  for (int i = 0; i < kWide; ++i) ints[i] = strip[i];
  *(Vector<float, kWide>*)levels = __builtin_convertvector(ints, Vector<float, kWide>);
}

// Where each patch begins, among the pixels.
std::vector<size_t> corners(Shape shape) {
  const int rows = shape.rows(), columns = shape.columns();
  std::vector<size_t> found(size_t(shape.pictures) * rows * columns);
  size_t* next = found.data();
  for (size_t picture = 0; picture < size_t(shape.pictures); ++picture) {
    for (int row = 0; row < rows; ++row) {
      const size_t line = (picture * shape.height + row * shape.side) * shape.pitch;
      for (int column = 0; column < columns; ++column) *next++ = line + column * shape.run;
    }
  }
  return found;
}

// Where each strip begins, from its patch's corner.
std::vector<int> strips(Shape shape, int wide) {
  std::vector<int> found;
  for (int line = 0; line < shape.side; ++line) {
    for (int x = 0; x < shape.run; x += wide) found.push_back(line * shape.pitch + x);
  }
  return found;
}

// A vector holds a few channels' sums for two pixels side by side, so that 24 channels fill whole
// registers. Their number is a constant, so that the sums stay there.
template <int kWide, int kChannels>
INLINED void sum_patches(Shape shape, const uint8_t* pixels, const float* weights,
                         const float* bias, float* maps) {
  using Floats = Vector<float, kWide>;
  constexpr int kVectors = 2 * kChannels / kWide, kSets = kVectors <= 4 ? 2 : 1;
  const std::vector<int> offsets = strips(shape, kWide);
  std::vector<int> lit(offsets.size());
  for (const size_t corner : corners(shape)) {
    int count = 0;
    for (size_t strip = 0; strip < offsets.size(); ++strip) {  // without a branch to mispredict
      lit[count] = strip;
      count += is_lit<kWide>(pixels + corner + offsets[strip]);
    }
    Floats sums[kSets][kVectors] = {};  // two sets, where a sum would wait for the one before
    for (int n = 0; n < count; ++n) {
      float levels[kWide];
      convert<kWide>(pixels + corner + offsets[lit[n]], levels);
      for (int i = 0; i < kWide / 2; ++i) {
        uint64_t two;
        std::memcpy(&two, levels + 2 * i, sizeof two);
        const Floats repeated = (Floats)(Vector<uint64_t, kWide / 2>{} + two);
        const Floats* row = (const Floats*)(weights + (lit[n] * kWide + 2 * i) * kChannels);
        for (int v = 0; v < kVectors; ++v) sums[i % kSets][v] += repeated * row[v];
      }
    }
    float halves[2 * kChannels];
    for (int v = 0; v < kVectors; ++v) {
      ((Floats*)halves)[v] = kSets == 2 ? sums[0][v] + sums[kSets - 1][v] : sums[0][v];
    }
    float totals[kChannels];
#pragma GCC unroll 1
    for (int c = 0; c < kChannels; ++c) {
      const float sum = bias[c] + halves[2 * c] + halves[2 * c + 1];
      totals[c] = sum < 0 ? 0 : sum;
    }
    maps = std::copy_n(totals, kChannels, maps);
  }
}

template <int kWide>
INLINED void convolve(Shape shape, const uint8_t* pixels, const float* weights, const float* bias,
                      float* maps) {
  switch (shape.channels) {
    case 8:
      return sum_patches<kWide, 8>(shape, pixels, weights, bias, maps);
    case 16:
      return sum_patches<kWide, 16>(shape, pixels, weights, bias, maps);
    case 24:
      return sum_patches<kWide, 24>(shape, pixels, weights, bias, maps);
    case 32:
      return sum_patches<kWide, 32>(shape, pixels, weights, bias, maps);
  }
}

// A strip's weights stay in registers, kLanes channels at a time, while a chunk of patches goes by.
template <int kWide>
INLINED void spread_gradient(Shape shape, const uint8_t* pixels, const float* maps,
                             const float* gradient, float* weights, float* bias) {
  using Floats = Vector<float, kWide>;
  const int channels = shape.channels, size = shape.patch_size();
  const std::vector<size_t> all = corners(shape);
  const std::vector<int> offsets = strips(shape, kWide);
  for (size_t first = 0; first < all.size(); first += kChunk) {
    const int patches = std::min<size_t>(kChunk, all.size() - first);
    float grad_outputs[kChunk * kMostChannels];  // the gradient, where the ReLU let it through
    simd::back_through_relu<kLanes>(maps + first * channels, gradient + first * channels,
                                    patches * channels, channels, grad_outputs, bias);
    for (size_t strip = 0; strip < offsets.size(); ++strip) {
      const uint8_t* from = pixels + offsets[strip];
      int lit[kChunk], count = 0;
      for (int patch = 0; patch < patches; ++patch) {
        lit[count] = patch;
        count += is_lit<kWide>(from + all[first + patch]);
      }
      alignas(64) float levels[kChunk][kWide];
      for (int n = 0; n < count; ++n) convert<kWide>(from + all[first + lit[n]], levels[n]);
      for (int c = 0; c < channels; c += kLanes) {
        Floats sums[kLanes] = {};
        for (int n = 0; n < count; ++n) {
          const float* grad_output = grad_outputs + lit[n] * channels + c;
          for (int i = 0; i < kLanes; ++i) sums[i] += *(const Floats*)levels[n] * grad_output[i];
        }
        for (int i = 0; i < kLanes; ++i) {
          *(Floats*)(weights + (c + i) * size + strip * kWide) += sums[i] * (1 / kBrightest);
        }
      }
    }
  }
}

}  // namespace

// Outside that namespace, where Clang 16 would leave out what they call.
WIDEST void forward_widely(Shape shape, const uint8_t* pixels, const float* paired,
                           const float* bias, float* maps) {
  if (HAS_AVX_512 && shape.run % 16 == 0) return convolve<16>(shape, pixels, paired, bias, maps);
  convolve<8>(shape, pixels, paired, bias, maps);
}

WIDEST void backward_widely(Shape shape, const uint8_t* pixels, const float* maps,
                            const float* gradient, float* weights, float* bias) {
  std::fill_n(weights, shape.channels * shape.patch_size(), 0);
  std::fill_n(bias, shape.channels, 0);
  if (HAS_AVX_512 && shape.run % 16 == 0) {
    return spread_gradient<16>(shape, pixels, maps, gradient, weights, bias);
  }
  spread_gradient<8>(shape, pixels, maps, gradient, weights, bias);
}

// [patch size / 2, channels, 2], and scaled for bytes.
simd::Buffer in_pairs(Shape shape, const float* weights) {
  const int size = shape.patch_size(), channels = shape.channels;
  simd::Buffer paired(size * channels);
  for (int c = 0; c < channels; ++c) {
    for (int i = 0; i < size; i += 2, weights += 2) {
      paired[i * channels + 2 * c] = weights[0] * (1 / kBrightest);
      paired[i * channels + 2 * c + 1] = weights[1] * (1 / kBrightest);
    }
  }
  return paired;
}

void forward(Shape shape, const uint8_t* pixels, const float* paired, const float* bias,
             float* maps) {
  forward_widely(shape, pixels, paired, bias, maps);
}

void backward(Shape shape, const uint8_t* pixels, const float* maps, const float* gradient,
              float* weights, float* bias) {
  backward_widely(shape, pixels, maps, gradient, weights, bias);
}

}  // namespace patches
