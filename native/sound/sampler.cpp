#include "sound/sampler.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace sound {
namespace {

constexpr double kPi = 3.14159265358979323846;
constexpr int kTaps = 24;     // samples that a step is spread over
constexpr int kPhases = 256;  // places between two samples where it may lie
constexpr double kHighestHertz = 18'000;
constexpr double kLowestHertz = 37;  // as in the Famicom's own high-pass filter
constexpr float kLeak = 1 - 2 * kPi * kLowestHertz / kSampleRate;
constexpr float kFullScale = 32767, kSilent = 1e-9f;

using Kernel = std::array<float, kTaps>;

// A sinc under a Blackman window, which adds up to 1.
Kernel kernel_at(double phase) {
  Kernel kernel;
  for (int tap = 0; tap < kTaps; ++tap) {
    const double offset = tap + 1 - kTaps / 2 - phase;
    const double x = 2 * kPi * kHighestHertz / kSampleRate * offset,
                 turn = 2 * kPi * offset / kTaps;
    kernel[tap] = std::sin(x) / x * (0.42 + 0.5 * std::cos(turn) + 0.08 * std::cos(2 * turn));
  }
  const float sum = std::accumulate(kernel.begin(), kernel.end(), 0.f);
  for (float& weight : kernel) weight /= sum;
  return kernel;
}

const std::array<Kernel, kPhases>& kernels() {
  static const auto all = [] {
    std::array<Kernel, kPhases> made;
    for (int phase = 0; phase < kPhases; ++phase) made[phase] = kernel_at((phase + 0.5) / kPhases);
    return made;
  }();
  return all;
}

}  // namespace

void Sampler::add_step(double time, float height) {
  const size_t place = time * kPhases, first = place / kPhases;
  if (slopes_.size() < first + kTaps) slopes_.resize(first + kTaps);
  const Kernel& kernel = kernels()[place % kPhases];
  for (int tap = 0; tap < kTaps; ++tap) slopes_[first + tap] += height * kernel[tap];
}

std::vector<int16_t> Sampler::take(int count) {
  slopes_.resize(std::max<size_t>(slopes_.size(), count));
  std::vector<int16_t> samples(count);
  for (int i = 0; i < count; ++i) {
    level_ = level_ * kLeak + slopes_[i];
    samples[i] = std::lround(std::clamp(level_, -1.f, 1.f) * kFullScale);
  }
  if (std::abs(level_) < kSilent) level_ = 0;  // or it would sink into slow, subnormal numbers
  slopes_.erase(slopes_.begin(), slopes_.begin() + count);
  return samples;
}

}  // namespace sound
