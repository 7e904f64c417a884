// Mapper 7, AxROM. Any write chooses all of the program, and one nametable to show everywhere.
#pragma once

#include "nes/banks.hpp"

namespace nes::axrom {

constexpr uint8_t kBank = 0x0f, kScreen = 0x10;

inline void write(Banks& banks, uint8_t value) {
  banks.map_program(0x8000, 32, value & kBank);
  banks.video.mirroring = value & kScreen ? kSecondScreen : kFirstScreen;
}

}  // namespace nes::axrom
