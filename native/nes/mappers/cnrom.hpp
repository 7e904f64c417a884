// Mapper 3, CNROM. Any write chooses all of the patterns.
#pragma once

#include "nes/banks.hpp"

namespace nes::cnrom {

inline void write(Banks& banks, uint8_t value) { banks.map_patterns(0x0000, 8, value); }

}  // namespace nes::cnrom
