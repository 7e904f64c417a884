// What a machine tells its sound chip, kept only while something listens.
#pragma once

#include <cstdint>
#include <vector>

namespace nes {

struct SoundEvent {
  // Beside the registers' own addresses: a byte that the DMC fetched, and the end of a frame.
  static constexpr int kSampleFetch = 0x4018, kFrameEnd = 0x4019;

  int32_t cycle;  // since its frame began
  int32_t address;
  int32_t value;
};

struct SoundLog {
  void add(int64_t cycle, int address, int value) {
    events.push_back({int32_t(cycle - frame_start), address, value});
  }

  std::vector<SoundEvent> events;
  int64_t frame_start = 0;
};

}  // namespace nes
