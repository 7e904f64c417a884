// A mapper 0 cartridge: everything about a game that never changes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace nes {

// Eight pixels of a tile. In each bit plane a pixel is a byte, 0 or 0xff, the leftmost lowest, so
// colouring a row takes a few ANDs and XORs.
struct TileRow {
  uint64_t low, high;

  int pixel(int column) const { return (low >> column * 8 & 1) | (high >> column * 8 & 2); }
};

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

struct Tile {
  TileRow rows[8];
  bool blank;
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
