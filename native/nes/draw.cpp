#include "nes/draw.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace nes {
namespace {

constexpr int kMargin = 8;  // room for tiles and blocks that lie partly outside the picture
constexpr int kPitch = kMargin + kWidth + kMargin;
constexpr int kSpritesPerLine = 8, kFirstSpritePalette = 4, kTallestSprite = 16;

int palette_of(Sprite sprite) {
  return kFirstSpritePalette + (sprite.attributes & Sprite::kPalette);
}

// Paints a row of a tile in four shades.
class Brush {
 public:
  Brush() = default;
  Brush(uint8_t backdrop, const uint8_t* ink)
      : neither_(spread(backdrop)),
        if_low_(spread(backdrop ^ ink[1])),
        if_high_(spread(backdrop ^ ink[2])),
        if_both_(spread(backdrop ^ ink[1] ^ ink[2] ^ ink[3])) {}

  uint64_t paint(TileRow row) const {
    return neither_ ^ (row.low & if_low_) ^ (row.high & (if_high_ ^ (row.low & if_both_)));
  }

 private:
  static uint64_t spread(uint8_t byte) { return byte * 0x0101010101010101ull; }
  uint64_t neither_, if_low_, if_high_, if_both_;
};

struct Box {
  int left, top, right, bottom;  // the last two lie just outside it
};

// A picture of one byte a pixel, of which only a box is sure to be drawn.
class Canvas {
 public:
  Canvas(const Screen& screen, const uint8_t* shades, Box box)
      : screen_(screen), scene_(screen.scene), box_(box) {
    for (int i = 0; i < 32; ++i) ink_[i] = shades[scene_.palette[i] % kColours];
    for (int i = 0; i < 8; ++i) brushes_[i] = Brush(ink_[0], ink_ + i * 4);
    std::memset(row(box.top) - kMargin, ink_[0], (box.bottom - box.top) * kPitch);
    for (int y = box.top, rows; y < box.bottom; y += rows) {
      rows = band_height(y);
      screen.cartridge.pattern_ram ? draw_band<true>(y, rows) : draw_band<false>(y, rows);
    }
    draw_sprites();
  }

  uint8_t* row(int y) { return pixels_ + (kMargin + y) * kPitch + kMargin; }

 private:
  // How many lines from y show consecutive rows of the same tiles.
  int band_height(int y) const {
    const Line& first = scene_.lines[y];
    const int most = std::min(8 - first.fine_y(), box_.bottom - y);
    int rows = 1;
    for (; rows < most; ++rows) {
      const Line& line = scene_.lines[y + rows];
      if (line.address != first.address + rows * 0x1000 || line.fine_x != first.fine_x ||
          line.control != first.control || line.mask != first.mask || line.banks != first.banks) {
        break;
      }
    }
    return rows;
  }

  template <bool kPatternRam>
  void draw_band(int y, int rows) {
    const Line line = scene_.lines[y];
    if (!(line.mask & kShowBackground)) return;
    const BackgroundRow background(screen_, line);
    const int last_column = (box_.right + 7) / 8;
    unsigned previous = -1;
    const Tile* shown = nullptr;
    Tile decoded;
    for (int column = box_.left / 8; column <= last_column; ++column) {
      if (const unsigned name = background.tile(column); name != previous) {  // most come in runs
        const unsigned number = screen_.tile_number(line, previous = name);
        if (kPatternRam) decode_tile(screen_.board.pattern_ram + number * kTileBytes, decoded);
        shown = kPatternRam ? &decoded : &screen_.cartridge.tiles[number];
      }
      const Tile& tile = *shown;
      if (tile.blank) continue;
      const Brush brush = brushes_[background.palette(column)];
      const TileRow* from = tile.rows + line.fine_y();
      uint8_t* to = row(y) + column * 8 - (line.fine_x & 7);
      for (int i = 0; i < rows; ++i, to += kPitch) {
        const uint64_t eight = brush.paint(from[i]);
        std::memcpy(to, &eight, sizeof eight);
      }
    }
    if (line.mask & kBackgroundAtEdge) return;
    for (int i = 0; i < rows; ++i) std::memset(row(y + i), ink_[0], 8);
  }

  void draw_sprites() {
    struct Strip {
      uint8_t sprite, y;
    } strips[64 * kTallestSprite];
    int count = 0;
    uint8_t on_line[kHeight] = {};
    for (int i = 0; i < 64; ++i) {
      const Sprite sprite = scene_.sprites[i];
      if (sprite.y + 1 >= box_.bottom || sprite.y + kTallestSprite < box_.top) continue;
      // One beside the box still counts towards its lines' limit.
      const bool seen = sprite.x + 8 > box_.left && sprite.x < box_.right;
      for (int y = std::max(box_.top, sprite.y + 1); y < box_.bottom; ++y) {
        if (!covers(sprite, scene_.lines[y], y)) break;
        if (on_line[y]++ < kSpritesPerLine && seen) strips[count++] = {uint8_t(i), uint8_t(y)};
      }
    }
    // Last first, so that the earliest sprite decides each pixel, even one behind the background.
    while (count--) draw_strip(scene_.sprites[strips[count].sprite], strips[count].y);
  }

  void draw_strip(Sprite sprite, int y) {
    const Line line = scene_.lines[y];
    const TileRow pixels = sprite_row(screen_, line, sprite, y);
    const int palette = palette_of(sprite);
    const bool behind = sprite.attributes & Sprite::kBehind;
    uint8_t* to = row(y) + sprite.x;
    if (!behind && shows_sprites_at(line, sprite.x)) {  // the usual case, a row at once
      uint64_t eight;
      std::memcpy(&eight, to, sizeof eight);
      eight ^= (eight ^ brushes_[palette].paint(pixels)) & (pixels.low | pixels.high);
      std::memcpy(to, &eight, sizeof eight);
      return;
    }
    for (int column = 0; column < 8; ++column) {
      const int x = sprite.x + column, colour = pixels.pixel(column);
      if (!colour || !shows_sprites_at(line, x)) continue;
      const int in_front = behind ? background_pixel(screen_, x, y) : 0;
      to[column] = ink_[in_front ? in_front : palette * 4 + colour];
    }
  }

  const Screen screen_;
  const Scene& scene_;
  const Box box_;
  uint8_t ink_[32];
  Brush brushes_[8];
  alignas(64) uint8_t pixels_[(kMargin + kHeight + kMargin) * kPitch];
};

constexpr int kHalf = kWidth / 2;  // most windows are no wider

// For loops that are written for the compiler to vectorise: AVX2, where it is chosen at run time.
#if defined(__x86_64__) && defined(__GLIBC__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

// The means of the blocks in kShrink rows of a canvas, for kHalf pixels.
VECTORISED void shrink(const uint8_t* __restrict rows, uint8_t* __restrict out) {
  static_assert(kShrink == 4);
  uint16_t pairs[kHalf / 2];
  for (int x = 0; x < kHalf / 2; ++x) {
    uint16_t sum = 0;
    for (int y = 0; y < kShrink; ++y) {
      uint16_t two;
      std::memcpy(&two, rows + y * kPitch + x * 2, sizeof two);
      sum += (two & 0xff) + (two >> 8);
    }
    pairs[x] = sum;
  }
  for (int x = 0; x < kHalf / 4; ++x) out[x] = uint16_t(pairs[2 * x] + pairs[2 * x + 1]) / 16;
}

// As shrink, for each of a shade's fields. They are summed side by side in one word.
VECTORISED void shrink_channels(const uint8_t* __restrict rows, uint8_t* __restrict out) {
  static_assert(kShrink == 4 && kChannels == 4);
  const auto across = [](uint32_t nibbles) { return (nibbles & 0x0f0f0f0f) * 0x01010101 >> 24; };
  for (int x = 0; x < kHalf; x += kShrink) {
    uint32_t even = 0, odd = 0;
    for (int y = 0; y < kShrink; ++y) {
      uint32_t four;
      std::memcpy(&four, rows + y * kPitch + x, sizeof four);
      even += four & 0x33333333, odd += four >> 2 & 0x33333333;
    }
    const uint32_t means =
        5 * (across(even) | across(odd) << 8 | across(even >> 4) << 16 | across(odd >> 4) << 24);
    std::memcpy(out + x, &means, sizeof means);
  }
}

Box within_picture(Box box, int top = 0) {
  return {std::clamp(box.left, 0, kWidth), std::clamp(box.top, top, kHeight),
          std::clamp(box.right, 0, kWidth), std::clamp(box.bottom, top, kHeight)};
}

// A box that holds every pixel of a shade, going by the palettes. It is mostly a few sprites'.
Box where_to_look(const Scene& scene, const uint8_t* shades, int shade) {
  bool has_shade[8] = {};
  for (int i = 0; i < 32; ++i) has_shade[i / 4] |= shades[scene.palette[i] % kColours] == shade;
  if (std::count(has_shade, has_shade + kFirstSpritePalette, true)) return {0, 0, kWidth, kHeight};
  Box box{kWidth, kHeight, 0, 0};
  for (const Sprite sprite : scene.sprites) {
    if (sprite.y >= kHeight || !has_shade[palette_of(sprite)]) continue;
    box = {std::min<int>(box.left, sprite.x), std::min(box.top, sprite.y + 1),
           std::max(box.right, sprite.x + 8), std::max(box.bottom, sprite.y + 1 + kTallestSprite)};
  }
  return within_picture(box);
}

struct Sighting {
  int count = 0, x_sum = 0, y_sum = 0, lowest = 0;
};

// Of the pixels of a shade in a box.
Sighting sight(const Screen& screen, const uint8_t* shades, int shade, Box box) {
  Sighting seen;
  if (box.top >= box.bottom || box.left >= box.right) return seen;
  Canvas canvas(screen, shades, box);
  for (int y = box.top; y < box.bottom; ++y) {
    int count = 0;
    for (int x = box.left; x < box.right; ++x) {
      const int found = canvas.row(y)[x] == shade;
      count += found, seen.x_sum += found * x;
    }
    seen.count += count, seen.y_sum += count * y;
    if (count) seen.lowest = y;
  }
  return seen;
}

// Shades that leave each colour its number.
const auto kIdentity = [] {
  std::array<uint8_t, kColours> shades;
  std::iota(shades.begin(), shades.end(), 0);
  return shades;
}();

void cut_out(const Screen& screen, const uint8_t* shades, Window window, Point centre,
             uint8_t* out) {
  const int left = centre.x - window.left, top = centre.y - window.above;
  const int columns = window.width / kShrink, channels = window.channels;
  std::memset(out, 0, window.bytes());
  const Box seen =
      within_picture({left, top, left + window.width, top + window.height}, window.top);
  if (seen.top == seen.bottom) return;

  // A black rim, for the blocks that lie partly outside.
  Canvas canvas(screen, shades, seen);
  std::memset(canvas.row(seen.top - kShrink) - kMargin, 0, kShrink * kPitch);
  std::memset(canvas.row(seen.bottom) - kMargin, 0, (kShrink + 1) * kPitch);
  for (int y = seen.top; y < seen.bottom; ++y) {
    std::memset(canvas.row(y) - kMargin, 0, kMargin);
    std::memset(canvas.row(y) + kWidth, 0, kMargin);
  }
  const int first = (seen.left - left) / kShrink, end = (seen.right - left + kShrink - 1) / kShrink;
  for (int row = (seen.top - top) / kShrink; top + row * kShrink < seen.bottom; ++row) {
    uint8_t means[kWidth / kShrink * kChannels];
    const uint8_t* const pixels = canvas.row(top + row * kShrink) + left + first * kShrink;
    for (int x = 0; x < (end - first) * kShrink; x += kHalf) {
      (channels == 1 ? shrink : shrink_channels)(pixels + x, means + x / kShrink * channels);
    }
    std::memcpy(out + (row * columns + first) * channels, means, (end - first) * channels);
  }
}

}  // namespace

void draw_rgb(const Screen& screen, const uint8_t* rgb, uint8_t* out, int pixels) {
  uint32_t words[kColours] = {};
  for (int i = 0; i < kColours; ++i) std::memcpy(words + i, rgb + i * 3, 3);
  Canvas canvas(screen, kIdentity.data(), {0, 0, kWidth, (pixels + kWidth - 1) / kWidth});
  for (int y = 0; y * kWidth < pixels; ++y) {
    // A whole word is quicker to write than three bytes, and the next pixel covers its fourth.
    const uint8_t* colour = canvas.row(y);
    const uint8_t* const last = colour + std::min(kWidth, pixels - y * kWidth) - 1;
    for (; colour < last; ++colour, out += 3) std::memcpy(out, words + *colour, 4);
    std::memcpy(out, words + *last, 3);
    out += 3;
  }
}

void draw_small(const Screen& screen, const uint8_t* shades, int top, uint8_t* out) {
  Canvas canvas(screen, shades, {0, top, kWidth, kHeight});
  for (int y = top; y < kHeight; y += kShrink) {
    for (int x = 0; x < kWidth; x += kHalf, out += kHalf / kShrink) shrink(canvas.row(y) + x, out);
  }
}

void draw_window(const Screen& screen, const uint8_t* shades, Window window, uint8_t* out) {
  const Box box = where_to_look(screen.scene, shades, window.shade);
  const Sighting seen = sight(screen, shades, window.shade, box);
  const Point centre = seen.count ? Point{seen.x_sum / seen.count, seen.y_sum / seen.count}
                                  : Point{kWidth / 2, kHeight / 2};
  cut_out(screen, shades, window, centre, out);
}

Point track(const Screen& screen, const std::vector<Mark>& marks, Point last) {
  for (const int reach : {kNear, 2 * kWidth}) {
    for (const auto [colour, drop] : marks) {
      const Box any = where_to_look(screen.scene, kIdentity.data(), colour);
      const Box box{std::max(any.left, last.x - reach), std::max(any.top, last.y - reach),
                    std::min(any.right, last.x + reach), std::min(any.bottom, last.y + reach)};
      const Sighting seen = sight(screen, kIdentity.data(), colour, box);
      if (seen.count) return {seen.x_sum / seen.count, seen.lowest + drop};
    }
  }
  return last;
}

void draw_around(const Screen& screen, const uint8_t* shades, Window window, Point centre,
                 uint8_t* out) {
  uint8_t keyed[kColours];
  std::copy_n(shades, kColours, keyed);
  keyed[screen.scene.palette[background_pixel(screen, 0, 0)] % kColours] = 0;
  cut_out(screen, keyed, window, centre, out);
}

}  // namespace nes
