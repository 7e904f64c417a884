// Mapper 0, NROM, which switches nothing. The other mappers begin with its banks.
#pragma once

#include "nes/banks.hpp"

namespace nes::nrom {

inline void power_on(Banks& banks, Mirroring mirroring) {
  banks.map_program(0x8000, 16, 0);
  banks.map_program(0xc000, 16, kLastBank);
  banks.map_patterns(0x0000, 8, 0);
  banks.video.mirroring = mirroring;
}

}  // namespace nes::nrom
