// Samples of a signal that moves in sudden steps.
//
// Reading its level 48,000 times a second would fold the steps' high harmonics down into false
// notes. So each step is spread over a few samples, in the shape that a low-pass filter gives it.
#pragma once

#include <cstdint>
#include <vector>

namespace sound {

constexpr int kSampleRate = 48'000;

class Sampler {
 public:
  // The signal changes by `height`, at a time in samples from the first that has not been taken.
  void add_step(double time, float height);
  // The next samples, without the signal's constant part.
  std::vector<int16_t> take(int count);

 private:
  std::vector<float> slopes_;  // from each sample to the next
  float level_ = 0;
};

}  // namespace sound
