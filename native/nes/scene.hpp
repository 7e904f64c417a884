// What the PPU showed in one frame, kept as data so that pixels are made only when asked for.
#pragma once

#include <cstdint>

#include "nes/board.hpp"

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
  uint8_t banks;  // its entry in Board::banks_from_line
  uint8_t unused;

  int fine_y() const { return (address >> 12) & 7; }
  int scroll_x() const {
    return (address & kNametableX ? kWidth : 0) + (address & kCoarseX) * 8 + (fine_x & 7);
  }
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

// A scene, with the cartridge that holds its patterns.
struct Screen {
  const Cartridge& cartridge;
  const Board& board;
  const Scene& scene;

  const VideoBanks& banks(const Line& line) const { return board.banks_from_line[line.banks]; }

  const uint8_t* nametable(const Line& line, int address) const {
    const int table = banks(line).nametable(address);
    return (table < 2 ? scene.nametables : board.nametables) + (table & 1) * kNametableSize;
  }

  // The cartridge's number for one of the 512 tiles that a line can show.
  unsigned tile_number(const Line& line, unsigned tile) const {
    constexpr unsigned kInBank = kPatternBank / kTileBytes;
    return banks(line).patterns[tile / kInBank] * kInBank + tile % kInBank;
  }

  TileRow tile_row(const Line& line, unsigned tile, int row) const {
    const unsigned number = tile_number(line, tile);
    if (cartridge.pattern_ram) return decode_row(board.pattern_ram + number * kTileBytes, row);
    return cartridge.tiles[number].rows[row];
  }
};

// The row of background tiles that a line crosses. Columns count from the first that it shows.
class BackgroundRow {
 public:
  BackgroundRow(const Screen& screen, const Line& line)
      : tables_{screen.nametable(line, line.address),
                screen.nametable(line, line.address ^ kNametableX)},
        x_(line.address & kCoarseX),
        y_((line.address & kCoarseY) >> 5),
        first_tile_(line.control & kBackgroundPatterns ? 256 : 0) {}

  unsigned tile(int column) const { return first_tile_ + table(column)[y_ * 32 + x(column)]; }
  int palette(int column) const {
    const int attribute = table(column)[0x3c0 + (y_ >> 2) * 8 + (x(column) >> 2)];
    return (attribute >> ((y_ & 2) * 2 + (x(column) & 2))) & 3;
  }

 private:
  const uint8_t* table(int column) const { return tables_[(x_ + column) >> 5 & 1]; }
  int x(int column) const { return (x_ + column) & 31; }

  const uint8_t* const tables_[2];
  const int x_, y_, first_tile_;
};

// The background's entry in the palette at a pixel, or 0 where it is transparent.
inline int background_pixel(const Screen& screen, int x, int y) {
  const Line& line = screen.scene.lines[y];
  if (!(line.mask & kShowBackground) || (x < 8 && !(line.mask & kBackgroundAtEdge))) return 0;
  const int offset = x + (line.fine_x & 7), column = offset >> 3;
  const BackgroundRow row(screen, line);
  const int colour = screen.tile_row(line, row.tile(column), line.fine_y()).pixel(offset & 7);
  return colour ? row.palette(column) * 4 + colour : 0;
}

// What a sprite shows on a line that it covers, before any clipping.
inline TileRow sprite_row(const Screen& screen, const Line& line, Sprite sprite, int y) {
  int row = y - sprite.y - 1;
  if (sprite.attributes & Sprite::kFlipY) row = line.sprite_height() - 1 - row;
  const int tile = line.control & kTallSprites
                       ? (sprite.tile & 1) * 256 + (sprite.tile & 0xfe) + (row >> 3)
                       : (line.control & kSpritePatterns ? 256 : 0) + sprite.tile;
  TileRow pixels = screen.tile_row(line, tile, row & 7);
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
