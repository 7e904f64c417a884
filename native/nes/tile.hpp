// Patterns, in the form that is quickest to draw.
#pragma once

#include <array>
#include <cstdint>

namespace nes {

constexpr int kTileBytes = 16;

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

// For each byte of a bit plane, its eight pixels.
inline constexpr auto kPlanePixels = [] {
  std::array<uint64_t, 256> pixels{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int column = 0; column < 8; ++column) {
      if (byte & (0x80 >> column)) pixels[byte] |= uint64_t{0xff} << column * 8;
    }
  }
  return pixels;
}();

inline TileRow decode_row(const uint8_t* planes, int row) {
  return {kPlanePixels[planes[row]], kPlanePixels[planes[row + 8]]};
}

inline void decode_tile(const uint8_t* planes, Tile& tile) {
  int any = 0;
  for (int row = 0; row < 8; ++row) {
    any |= planes[row] | planes[row + 8];
    tile.rows[row] = decode_row(planes, row);
  }
  tile.blank = !any;
}

}  // namespace nes
