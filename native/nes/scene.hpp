// What the PPU showed in one frame, kept as data so that pixels are made only when asked for.
#pragma once

#include <cstdint>

#include "nes/cartridge.hpp"

namespace nes {

constexpr int kWidth = 256, kHeight = 240;

enum Control : uint8_t {  // $2000
  kNametable = 0x03,
  kStepDown = 0x04,
  kSpritePatterns = 0x08,
  kBackgroundPatterns = 0x10,
  kTallSprites = 0x20,
  kNmiEnabled = 0x80,
};

enum Mask : uint8_t {  // $2001
  kBackgroundAtEdge = 0x02,
  kSpritesAtEdge = 0x04,
  kShowBackground = 0x08,
  kShowSprites = 0x10,
};

enum Scroll : uint16_t {  // the fields of the PPU's address register while it draws
  kCoarseX = 0x001f,
  kCoarseY = 0x03e0,
  kNametableX = 0x0400,
  kNametableY = 0x0800,
  kFineY = 0x7000,
  kHorizontal = kCoarseX | kNametableX,
  kVertical = kCoarseY | kNametableY | kFineY,
};

// The PPU's registers as a scanline began.
struct Line {
  uint16_t address;
  uint16_t fine_x;
  uint8_t control;
  uint8_t mask;
  uint16_t unused;

  int fine_y() const { return (address >> 12) & 7; }
  int sprite_height() const { return control & kTallSprites ? 16 : 8; }
};

struct Sprite {
  enum Attribute : uint8_t { kPalette = 0x03, kBehind = 0x20, kFlipX = 0x40, kFlipY = 0x80 };
  uint8_t y;  // the line above its first
  uint8_t tile;
  uint8_t attributes;
  uint8_t x;
};

struct Point {
  int x, y;
};

struct Scene {
  Line lines[kHeight];
  uint8_t nametables[0x800];
  Sprite sprites[64];
  uint8_t palette[32];
};

struct BackgroundTile {
  const Tile& tile;
  int palette;
};

// The background tile that a line shows `column` tiles after its first.
inline BackgroundTile background_tile(const Cartridge& cartridge, const Scene& scene,
                                      const Line& line, int column) {
  const int x = (line.address & kCoarseX) + column, y = (line.address & kCoarseY) >> 5;
  const int table = cartridge.nametable_offset((line.address ^ (x << 5)) & kNametableX) |
                    cartridge.nametable_offset(line.address & kNametableY);
  const uint8_t* names = scene.nametables + table;
  const int attribute = names[0x3c0 + (y >> 2) * 8 + ((x & 31) >> 2)];
  const int bank = line.control & kBackgroundPatterns ? 256 : 0;
  return {cartridge.tiles[bank + names[y * 32 + (x & 31)]],
          (attribute >> ((y & 2) * 2 + (x & 2))) & 3};
}

// The background's entry in the palette at a pixel, or 0 where it is transparent.
inline int background_pixel(const Cartridge& cartridge, const Scene& scene, int x, int y) {
  const Line& line = scene.lines[y];
  if (!(line.mask & kShowBackground) || (x < 8 && !(line.mask & kBackgroundAtEdge))) return 0;
  const int offset = x + (line.fine_x & 7);
  const auto [tile, palette] = background_tile(cartridge, scene, line, offset >> 3);
  const int colour = tile.rows[line.fine_y()].pixel(offset & 7);
  return colour ? palette * 4 + colour : 0;
}

// What a sprite shows on a line that it covers, before any clipping.
inline TileRow sprite_row(const Cartridge& cartridge, const Line& line, Sprite sprite, int y) {
  int row = y - sprite.y - 1;
  if (sprite.attributes & Sprite::kFlipY) row = line.sprite_height() - 1 - row;
  const int index = line.control & kTallSprites
                        ? (sprite.tile & 1) * 256 + (sprite.tile & 0xfe) + (row >> 3)
                        : (line.control & kSpritePatterns ? 256 : 0) + sprite.tile;
  TileRow pixels = cartridge.tiles[index].rows[row & 7];
  if (sprite.attributes & Sprite::kFlipX) {
    pixels.low = __builtin_bswap64(pixels.low);
    pixels.high = __builtin_bswap64(pixels.high);
  }
  return pixels;
}

inline bool shows_sprites_at(const Line& line, int x) {
  return (line.mask & kShowSprites) && x < kWidth && (x >= 8 || (line.mask & kSpritesAtEdge));
}

inline bool covers(Sprite sprite, const Line& line, int y) {
  return y > sprite.y && y <= sprite.y + line.sprite_height();
}

}  // namespace nes
