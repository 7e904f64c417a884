#include "patches.hpp"

#include <cstring>

// AVX2 and FMA where they can be chosen at run time. The helpers are inlined into each clone.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define WIDEST __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define WIDEST
#endif
#define INLINED __attribute__((always_inline))

namespace patches {
namespace {

using Floats = float __attribute__((vector_size(kLanes * sizeof(float)), aligned(4), may_alias));

// Calls visit(index, values) for each kLanes pixels of a patch that are not all black.
template <class Visit>
inline INLINED void each_lit(Shape shape, const uint8_t* patch, Visit visit) {
  for (int line = 0; line < shape.side; ++line, patch += shape.pitch) {
    for (int x = 0; x < shape.run; x += kLanes) {
      uint64_t eight;
      std::memcpy(&eight, patch + x, sizeof eight);
      if (eight) visit(line * shape.run + x, patch + x);
    }
  }
}

// Calls visit(number, patch) for every patch of every picture.
template <class Visit>
inline INLINED void each_patch(Shape shape, const uint8_t* pixels, Visit visit) {
  const int rows = shape.rows(), columns = shape.columns();
  size_t number = 0;
  for (size_t picture = 0; picture < size_t(shape.pictures); ++picture) {
    for (int row = 0; row < rows; ++row) {
      const uint8_t* line = pixels + (picture * shape.height + row * shape.side) * shape.pitch;
      for (int column = 0; column < columns; ++column) visit(number++, line + column * shape.run);
    }
  }
}

// Looking a pixel up is quicker than converting it.
struct Levels {
  float of[256] = {};
  constexpr Levels() {
    for (int i = 0; i < 256; ++i) of[i] = i / 255.0f;
  }
};
constexpr Levels kLevels;

// kWidth is the number of channels over kLanes: a constant, so that the sums stay in registers.
template <int kWidth>
inline INLINED void sum_patches(Shape shape, const uint8_t* pixels, const Floats* weights,
                                const Floats* bias, Floats* maps) {
  each_patch(shape, pixels, [&](size_t number, const uint8_t* patch) INLINED {
    Floats sums[2][kWidth] = {};  // two, so that a sum need not wait for the one before
    each_lit(shape, patch, [&](int index, const uint8_t* values) INLINED {
      for (int i = 0; i < kLanes; ++i) {
        for (int c = 0; c < kWidth; ++c) {
          sums[i % 2][c] += kLevels.of[values[i]] * weights[(index + i) * kWidth + c];
        }
      }
    });
    for (int c = 0; c < kWidth; ++c) {
      const Floats sum = bias[c] + sums[0][c] + sums[1][c];
      maps[number * kWidth + c] = sum < 0 ? 0 : sum;
    }
  });
}

template <int kWidth>
inline INLINED void spread_gradient(Shape shape, const uint8_t* pixels, const Floats* maps,
                                    const Floats* pulls, Floats* weights, Floats* bias) {
  each_patch(shape, pixels, [&](size_t number, const uint8_t* patch) INLINED {
    Floats gradient[kWidth];
    for (int c = 0; c < kWidth; ++c) {
      gradient[c] = maps[number * kWidth + c] > 0 ? pulls[number * kWidth + c] : 0;
      bias[c] += gradient[c];
    }
    each_lit(shape, patch, [&](int index, const uint8_t* values) INLINED {
      for (int i = 0; i < kLanes; ++i) {
        const float level = kLevels.of[values[i]];
        for (int c = 0; c < kWidth; ++c) weights[(index + i) * kWidth + c] += level * gradient[c];
      }
    });
  });
}

}  // namespace

WIDEST void forward(Shape shape, const uint8_t* pixels, const float* weights, const float* bias,
                    float* maps) {
  const Floats *w = (const Floats*)weights, *b = (const Floats*)bias;
  switch (shape.channels / kLanes) {
    case 1:
      return sum_patches<1>(shape, pixels, w, b, (Floats*)maps);
    case 2:
      return sum_patches<2>(shape, pixels, w, b, (Floats*)maps);
    case 3:
      return sum_patches<3>(shape, pixels, w, b, (Floats*)maps);
    case 4:
      return sum_patches<4>(shape, pixels, w, b, (Floats*)maps);
  }
}

WIDEST void backward(Shape shape, const uint8_t* pixels, const float* maps, const float* gradient,
                     float* weights, float* bias) {
  const Floats *m = (const Floats*)maps, *g = (const Floats*)gradient;
  switch (shape.channels / kLanes) {
    case 1:
      return spread_gradient<1>(shape, pixels, m, g, (Floats*)weights, (Floats*)bias);
    case 2:
      return spread_gradient<2>(shape, pixels, m, g, (Floats*)weights, (Floats*)bias);
    case 3:
      return spread_gradient<3>(shape, pixels, m, g, (Floats*)weights, (Floats*)bias);
    case 4:
      return spread_gradient<4>(shape, pixels, m, g, (Floats*)weights, (Floats*)bias);
  }
}

}  // namespace patches
