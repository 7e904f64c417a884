// Makes sound from the core's log of what a game told its sound chip. Nothing flows back, so a game
// plays the same whether or not it is heard.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "nes/sound_log.hpp"
#include "sound/channels.hpp"
#include "sound/region.hpp"
#include "sound/sampler.hpp"

namespace sound {

class Synthesiser {
 public:
  Synthesiser(const Region& region, double frames_per_second);

  // The samples of one frame, which took the core so many `cycles`. Its events are stretched over
  // the time for which a frame is shown, while the chip keeps its region's clock. So the tempo is
  // the picture's and the pitch is a real console's, whatever the core's timing.
  std::vector<int16_t> play_frame(const std::vector<nes::SoundEvent>& events, int cycles);

 private:
  void write(int address, uint8_t value);
  void run_until(int64_t cycle);
  void step_sequencer();
  void clock_channels(bool half_frame);
  float mix() const;
  void sample_level();
  template <class Visit>
  void each_channel(Visit visit);

  const Region& region_;
  const double samples_per_frame_;
  Pulse first_pulse_{true}, second_pulse_{false};
  Triangle triangle_;
  Noise noise_;
  Dmc dmc_;
  std::array<int, 5> waits_{};  // cycles until each channel's next step

  bool long_sequence_ = false;
  int sequence_step_ = 0;
  int64_t sequence_start_ = 0;

  Sampler sampler_;
  float level_;
  int64_t now_ = 0, frame_start_ = 0;  // in the chip's own cycles
  int64_t frames_ = 0, samples_ = 0;   // made so far
};

}  // namespace sound
