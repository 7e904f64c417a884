// Time is counted from power-on: by the CPU in cycles, and by the PPU in dots.
#pragma once

#include <cstdint>
#include <limits>

namespace nes {

constexpr int kDotsPerCycle = 3, kDotsPerLine = 341;
constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

}  // namespace nes
