// Mapper 2, UxROM. Any write chooses the first half of the program.
#pragma once

#include "nes/banks.hpp"

namespace nes::uxrom {

inline void write(Banks& banks, uint8_t value) { banks.map_program(0x8000, 16, value); }

}  // namespace nes::uxrom
