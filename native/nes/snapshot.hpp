// A State to and from bytes that may have come from anywhere.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "nes/machine.hpp"

namespace nes {

constexpr size_t kNesPyStateSize = offsetof(State, latches);

// How many of a State's bytes, from the first, can change with such a cartridge.
size_t state_size(const Layout& layout);

// Throws std::invalid_argument unless the bytes are those of a state that is safe to run and to
// draw: every field that bounds a loop or indexes an array is checked.
void check_state(std::string_view bytes, const Layout& layout);

// What another emulator's state can tell. `Parts` in mario/nes/parts.py describes the fields.
struct Parts {
  std::string_view ram, work_ram, pattern_ram, nametables, palette, sprites;
  uint16_t pc, address, next_address, sample_bytes;
  uint8_t a, x, y, sp, flags, overshoot;
  uint8_t control, mask, status, sprite_address, fine_x, second_write, read_buffer, odd_frame;
  uint8_t irq_counter;
  std::array<uint8_t, 4> lengths;
  std::vector<std::pair<uint16_t, uint8_t>> writes;
};

// Puts the machine at the end of a frame, in that state. Throws std::invalid_argument.
void set_from_parts(Machine& machine, const Parts& parts);

}  // namespace nes
