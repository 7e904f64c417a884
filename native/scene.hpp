// What the PPU showed in one frame, kept as data so that pixels are made only when asked for.
#pragma once

#include <cstdint>

#include "cartridge.hpp"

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
  const int colour = tile.pixel(line.fine_y(), offset & 7);
  return colour ? palette * 4 + colour : 0;
}

// Calls visit(x, colour), left to right, for each opaque pixel of a sprite on a line it covers.
template <class Visit>
void for_sprite_pixels(const Cartridge& cartridge, const Line& line, Sprite sprite, int y,
                       Visit visit) {
  if (!(line.mask & kShowSprites)) return;
  int row = y - sprite.y - 1;
  if (sprite.attributes & Sprite::kFlipY) row = line.sprite_height() - 1 - row;
  const int index = line.control & kTallSprites
                        ? (sprite.tile & 1) * 256 + (sprite.tile & 0xfe) + (row >> 3)
                        : (line.control & kSpritePatterns ? 256 : 0) + sprite.tile;
  const Tile& tile = cartridge.tiles[index];
  const int flip = sprite.attributes & Sprite::kFlipX ? 7 : 0;
  const int first_x = line.mask & kSpritesAtEdge ? 0 : 8;
  for (int column = 0; column < 8; ++column) {
    const int x = sprite.x + column, colour = tile.pixel(row & 7, column ^ flip);
    if (colour && x >= first_x && x < kWidth) visit(x, colour);
  }
}

inline bool covers(Sprite sprite, const Line& line, int y) {
  return y > sprite.y && y <= sprite.y + line.sprite_height();
}

}  // namespace nes
