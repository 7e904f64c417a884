// A mapper 0 cartridge: everything about a game that never changes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace nes {

// One 8x8 tile, a byte a pixel: 0xff where the bit plane is set. A row is then one 64-bit word,
// and colouring it takes a few ANDs and XORs.
struct Tile {
  uint8_t low[8][8];
  uint8_t high[8][8];
  bool blank;

  int pixel(int row, int column) const { return (low[row][column] & 1) | (high[row][column] & 2); }
};

struct Cartridge {
  static constexpr int kProgramStart = 0x8000;

  // Reads an iNES file. Throws std::invalid_argument, saying what is wrong with it.
  explicit Cartridge(std::string_view file);

  // Where a PPU address in $2000-$3EFF lies in the console's 2 KB of video RAM.
  int nametable_offset(int address) const {
    return (address & 0x3ff) | ((vertical_mirroring ? address : address >> 1) & 0x400);
  }

  std::array<uint8_t, 0x8000 + 4> program{};  // padded, so that a fetch may read a whole word
  std::array<uint8_t, 0x2000> patterns{};
  std::array<Tile, 512> tiles{};
  bool vertical_mirroring;
};

}  // namespace nes
