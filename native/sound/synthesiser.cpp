#include "sound/synthesiser.hpp"

#include <algorithm>
#include <cmath>

namespace sound {
namespace {

constexpr int kFirstPulse = 0x4000, kSecondPulse = 0x4004, kTriangle = 0x4008, kNoise = 0x400c;
constexpr int kDmc = 0x4010, kEnable = 0x4015, kSequencer = 0x4017;
constexpr float kGain = 1.5f;  // music seldom swings over half of the mixer's range

}  // namespace

Synthesiser::Synthesiser(const Region& region, double frames_per_second)
    : region_(region),
      samples_per_frame_(kSampleRate / frames_per_second),
      noise_(region.noise_periods),
      dmc_(region.sample_periods),
      level_(mix()) {}

std::vector<int16_t> Synthesiser::play_frame(const std::vector<nes::SoundEvent>& events,
                                             int cycles) {
  // Both ends are counted from the first frame, so that no rounding adds up.
  const int64_t samples = std::llround(++frames_ * samples_per_frame_);
  const int64_t end = samples * region_.cycles_per_second / kSampleRate;
  for (const auto& [cycle, address, value] : events) {
    run_until(frame_start_ + (end - frame_start_) * std::min(cycle, cycles) / cycles);
    write(address, value);
    sample_level();
  }
  run_until(end);
  const int count = samples - samples_;
  frame_start_ = end;
  samples_ = samples;
  return sampler_.take(count);
}

void Synthesiser::write(int address, uint8_t value) {
  const int channel = address & ~3, index = address & 3;
  if (channel == kFirstPulse) {
    first_pulse_.write(index, value);
  } else if (channel == kSecondPulse) {
    second_pulse_.write(index, value);
  } else if (channel == kTriangle) {
    triangle_.write(index, value);
  } else if (channel == kNoise) {
    noise_.write(index, value);
  } else if (channel == kDmc) {
    dmc_.write(index, value);
  } else if (address == nes::SoundEvent::kSampleFetch) {
    dmc_.receive(value);
  } else if (address == kEnable) {
    first_pulse_.length.enable(value & 1);
    second_pulse_.length.enable(value & 2);
    triangle_.length.enable(value & 4);
    noise_.length.enable(value & 8);
  } else if (address == kSequencer) {
    long_sequence_ = value & 0x80;
    sequence_step_ = 0;
    sequence_start_ = now_;
    if (long_sequence_) clock_channels(true);
  }
}

template <class Visit>
void Synthesiser::each_channel(Visit visit) {
  visit(first_pulse_, waits_[0]);
  visit(second_pulse_, waits_[1]);
  visit(triangle_, waits_[2]);
  visit(noise_, waits_[3]);
  visit(dmc_, waits_[4]);
}

// Nothing changes between one step and the next, so time jumps to whichever comes first.
void Synthesiser::run_until(int64_t cycle) {
  while (now_ < cycle) {
    const int64_t sequencer = sequence_start_ + region_.sequences[long_sequence_][sequence_step_];
    int jump = std::min(cycle, sequencer) - now_;
    each_channel([&](const auto& channel, int wait) {
      if (channel.running()) jump = std::min(jump, wait);
    });
    now_ += jump;
    each_channel([&](auto& channel, int& wait) {
      wait = std::max(wait - jump, 0);
      if (wait > 0 || !channel.running()) return;
      channel.step();
      wait = channel.period();
    });
    if (now_ == sequencer) step_sequencer();
    sample_level();
  }
}

void Synthesiser::step_sequencer() {
  clock_channels(sequence_step_ % 2 == 1);
  sequence_step_ = (sequence_step_ + 1) % 4;
  if (sequence_step_ == 0) sequence_start_ = now_ + 1;
}

void Synthesiser::clock_channels(bool half_frame) {
  const auto clock = [&](auto& channel) {
    channel.quarter_frame();
    if (half_frame) channel.half_frame();
  };
  clock(first_pulse_);
  clock(second_pulse_);
  clock(triangle_);
  clock(noise_);
}

// From 0 to 1. The channels share two resistor networks, so each makes its neighbours quieter.
float Synthesiser::mix() const {
  const float pulses = (first_pulse_.level() + second_pulse_.level()) / 8128.f;
  const float others =
      triangle_.level() / 8227.f + noise_.level() / 12241.f + dmc_.level() / 22638.f;
  return 95.88f * pulses / (1 + 100 * pulses) + 159.79f * others / (1 + 100 * others);
}

void Synthesiser::sample_level() {
  const float level = mix();
  if (level == level_) return;
  const double time = double(now_ - frame_start_) * kSampleRate / region_.cycles_per_second;
  sampler_.add_step(time, kGain * (level - level_));
  level_ = level;
}

}  // namespace sound
