// How the sound chips of American (NTSC) and European (PAL) consoles differ. Times are in cycles.
#pragma once

#include <array>

namespace sound {

struct Region {
  int cycles_per_second;
  // When the frame sequencer takes each of its four steps, in its short mode and in its long one.
  std::array<std::array<int, 4>, 2> sequences;
  std::array<int, 16> noise_periods, sample_periods;
};

inline constexpr Region kNtsc{
    1'789'773,
    {{{7457, 14913, 22371, 29829}, {7457, 14913, 22371, 37281}}},
    {4, 8, 16, 32, 64, 96, 128, 160, 202, 254, 380, 508, 762, 1016, 2034, 4068},
    {428, 380, 340, 320, 286, 254, 226, 214, 190, 160, 142, 128, 106, 84, 72, 54},
};

inline constexpr Region kPal{
    1'662'607,
    {{{8313, 16627, 24939, 33253}, {8313, 16627, 24939, 41565}}},
    {4, 8, 14, 30, 60, 88, 118, 148, 188, 236, 354, 472, 708, 944, 1890, 3778},
    {398, 354, 316, 298, 276, 236, 210, 198, 176, 148, 132, 118, 98, 78, 66, 50},
};

}  // namespace sound
