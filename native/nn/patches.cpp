#include "nn/patches.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "nn/product.hpp"

namespace patches {
namespace {

constexpr float kBrightest = 255;

using simd::Vector;

// The work is done on strips of 8 or 16 pixels.
template <int kWide>
INLINED bool is_lit(const uint8_t* strip) {
  uint64_t eights[kWide / 8], any = 0;
  std::memcpy(eights, strip, kWide);
  for (uint64_t eight : eights) any |= eight;
  return any;
}

// Of a whole strip, with registers of kWide floats.
template <int kWide>
INLINED void convert(const uint8_t* strip, float scale, float* levels) {
  for (int first = 0; first < kLanes; first += kWide) {
    Vector<int32_t, kWide> ints;
    for (int i = 0; i < kWide; ++i) ints[i] = strip[first + i];
    *(Vector<float, kWide>*)(levels + first) =
        __builtin_convertvector(ints, Vector<float, kWide>) * scale;
  }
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
  constexpr int kStrip = std::max(kWide, kLanes);
  const std::vector<int> offsets = strips(shape, kStrip);
  std::vector<int> lit(offsets.size());
  for (const size_t corner : corners(shape)) {
    int count = 0;
    for (size_t strip = 0; strip < offsets.size(); ++strip) {  // without a branch to mispredict
      lit[count] = strip;
      count += is_lit<kStrip>(pixels + corner + offsets[strip]);
    }
    Floats sums[kSets][kVectors] = {};  // two sets, where a sum would wait for the one before
    for (int n = 0; n < count; ++n) {
      float levels[kStrip];
      convert<kWide>(pixels + corner + offsets[lit[n]], 1, levels);
      for (int i = 0; i < kStrip / 2; ++i) {
        uint64_t two;
        std::memcpy(&two, levels + 2 * i, sizeof two);
        const Floats repeated = (Floats)(Vector<uint64_t, kWide / 2>{} + two);
        const Floats* row = (const Floats*)(weights + (lit[n] * kStrip + 2 * i) * kChannels);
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

// The patches at one corner of each picture, as floats [pictures, patch size]. Returns a bit for
// each that is not all black.
template <int kWide>
INLINED uint64_t gather(Shape shape, const uint8_t* corner, float* levels) {
  uint64_t lit = 0;
  for (int picture = 0; picture < shape.pictures; ++picture, corner += shape.bytes()) {
    bool any = false;
    for (int x = 0; x < shape.run; x += kLanes) {
      for (int line = 0; line < shape.side; ++line) {
        const uint8_t* strip = corner + line * shape.pitch + x;
        any |= is_lit<kLanes>(strip);
        convert<kWide>(strip, 1 / kBrightest, levels + line * shape.run + x);
      }
    }
    levels += shape.patch_size();
    lit |= uint64_t(any) << picture;
  }
  return lit;
}

}  // namespace

// Outside that namespace, where Clang 16 would leave out what they call.
WIDEST void forward_widely(Shape shape, const uint8_t* pixels, const float* paired,
                           const float* bias, float* maps) {
  if (HAS_AVX_512 && shape.run % 16 == 0) return convolve<16>(shape, pixels, paired, bias, maps);
  if (HAS_AVX2) return convolve<8>(shape, pixels, paired, bias, maps);
  convolve<4>(shape, pixels, paired, bias, maps);
}

WIDEST uint64_t gather_widely(Shape shape, const uint8_t* corner, float* levels) {
  return HAS_AVX2 ? gather<8>(shape, corner, levels) : gather<4>(shape, corner, levels);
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

void backward(Shape shape, int place, const uint8_t* pixels, sparse::Pattern active,
              const float* gradient, float* weights, float* bias) {
  const size_t channels = shape.channels;
  float sums[kMostChannels];
  product::sum_rows(gradient, shape.pictures, channels, sums);
  simd::add(sums, bias, channels);

  const int row = place / shape.columns(), column = place % shape.columns();
  const simd::Buffer levels(shape.pictures * shape.patch_size());
  const uint64_t lit =
      gather_widely(shape, pixels + row * shape.side * shape.pitch + column * shape.run, levels);
  for (size_t c = 0; c < channels; ++c) active.bits[c] &= lit;
  sparse::add_product({active, gradient, 1, channels}, levels, weights, shape.patch_size());
}

}  // namespace patches
