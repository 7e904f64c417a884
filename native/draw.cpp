#include "draw.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace nes {
namespace {

constexpr int kMargin = 8;  // room for the tiles that scrolling pushes off either side
constexpr int kSpritesPerLine = 8, kSpritePalettes = 16;

uint64_t load_row(const uint8_t* pixels) {
  uint64_t row;
  std::memcpy(&row, pixels, sizeof row);
  return row;
}

// A picture of one byte a pixel, drawn from line `top` down.
class Canvas {
 public:
  Canvas(const Cartridge& cartridge, const Scene& scene, const uint8_t* shades, int top)
      : cartridge_(cartridge), scene_(scene), top_(top) {
    for (int i = 0; i < 32; ++i) ink_[i] = shades[scene.palette[i] % kColours];
    std::memset(pixels_[top], ink_[0], (kHeight - top) * sizeof pixels_[0]);
    for (int y = top, rows; y < kHeight; y += rows) {
      rows = band_height(y);
      draw_band(y, rows);
    }
    draw_sprites();
  }

  uint8_t* row(int y) { return pixels_[y] + kMargin; }

 private:
  // How many lines from y show consecutive rows of the same tiles.
  int band_height(int y) const {
    Line expected = scene_.lines[y];
    const int most = std::min(8 - expected.fine_y(), kHeight - y);
    int rows = 1;
    for (; rows < most; ++rows) {
      expected.address += 0x1000;
      if (std::memcmp(&expected, &scene_.lines[y + rows], sizeof(Line))) break;
    }
    return rows;
  }

  void draw_band(int y, int rows) {
    const Line line = scene_.lines[y];
    if (!(line.mask & kShowBackground)) return;
    for (int column = 0; column <= kWidth / 8; ++column) {
      const auto [tile, palette] = background_tile(cartridge_, scene_, line, column);
      if (tile.blank) continue;
      const auto spread = [](uint8_t byte) { return byte * 0x0101010101010101ull; };
      const uint8_t* ink = ink_ + palette * 4;
      const uint64_t neither = spread(ink_[0]), if_low = spread(ink_[0] ^ ink[1]),
                     if_high = spread(ink_[0] ^ ink[2]),
                     if_both = spread(ink_[0] ^ ink[1] ^ ink[2] ^ ink[3]);
      for (int i = 0; i < rows; ++i) {
        const uint64_t low = load_row(tile.low[line.fine_y() + i]);
        const uint64_t high = load_row(tile.high[line.fine_y() + i]);
        const uint64_t eight = neither ^ (low & if_low) ^ (high & (if_high ^ (low & if_both)));
        std::memcpy(row(y + i) + column * 8 - (line.fine_x & 7), &eight, sizeof eight);
      }
    }
    if (line.mask & kBackgroundAtEdge) return;
    for (int i = 0; i < rows; ++i) std::memset(row(y + i), ink_[0], 8);
  }

  void draw_sprites() {
    struct Strip {
      uint8_t sprite, y;
    } strips[64 * 16];
    int count = 0;
    uint8_t on_line[kHeight] = {};
    for (int i = 0; i < 64; ++i) {
      const Sprite sprite = scene_.sprites[i];
      for (int y = std::max(top_, sprite.y + 1); y < kHeight; ++y) {
        if (!covers(sprite, scene_.lines[y], y)) break;
        if (on_line[y]++ < kSpritesPerLine) strips[count++] = {uint8_t(i), uint8_t(y)};
      }
    }
    // Last first, so that the earliest sprite decides each pixel, even one behind the background.
    while (count--) draw_strip(scene_.sprites[strips[count].sprite], strips[count].y);
  }

  void draw_strip(Sprite sprite, int y) {
    const int palette = kSpritePalettes + (sprite.attributes & Sprite::kPalette) * 4;
    const bool behind = sprite.attributes & Sprite::kBehind;
    for_sprite_pixels(cartridge_, Line(scene_.lines[y]), sprite, y, [&](int x, int colour) {
      const int in_front = behind ? background_pixel(cartridge_, scene_, x, y) : 0;
      row(y)[x] = ink_[in_front ? in_front : palette + colour];
    });
  }

  const Cartridge& cartridge_;
  const Scene& scene_;
  const int top_;
  uint8_t ink_[32];
  alignas(64) uint8_t pixels_[kHeight][kMargin + kWidth + kMargin];
};

}  // namespace

void draw_rgb(const Cartridge& cartridge, const Scene& scene, const uint8_t* rgb, uint8_t* out) {
  uint8_t identity[kColours];
  std::iota(identity, identity + kColours, 0);
  Canvas canvas(cartridge, scene, identity, 0);
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x, out += 3) std::memcpy(out, rgb + canvas.row(y)[x] * 3, 3);
  }
}

void draw_small(const Cartridge& cartridge, const Scene& scene, const uint8_t* shades, int top,
                uint8_t* out) {
  static_assert(kShrink == sizeof(uint32_t));
  Canvas canvas(cartridge, scene, shades, top);
  for (int y = top; y < kHeight; y += kShrink) {
    for (int x = 0; x < kWidth; x += kShrink) {
      uint32_t halves = 0;  // two 16-bit sums side by side: a form that compilers vectorise
      for (int i = 0; i < kShrink; ++i) {
        uint32_t four;
        std::memcpy(&four, canvas.row(y + i) + x, sizeof four);
        halves += (four & 0x00ff00ff) + ((four >> 8) & 0x00ff00ff);
      }
      *out++ = ((halves & 0xffff) + (halves >> 16)) / (kShrink * kShrink);
    }
  }
}

}  // namespace nes
