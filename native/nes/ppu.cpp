#include "nes/ppu.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace nes {
namespace {

constexpr int kDotsPerLine = 341, kVblankLine = 241, kVblankLines = 20;
// Dots within a line, counted from 1.
constexpr int kResetXDot = 258, kResetYDot = 304, kLastPreRenderDot = 340;
constexpr int kLineDown = 0x1000;  // one step of the fine y
constexpr int kNametablesStart = 0x2000, kPaletteStart = 0x3f00;

enum Register { kControl, kMask, kStatus, kSpriteAddress, kSpriteData, kScroll, kAddress, kData };

uint16_t one_line_down(uint16_t address) {
  if ((address & kFineY) != kFineY) return address + kLineDown;
  const int row = (address & kCoarseY) >> 5;
  address &= ~(kFineY | kCoarseY);
  return row == 29 ? address ^ kNametableY : address | ((row + 1) & 31) << 5;
}

// The eight lines of a row of tiles differ only in their fine y. Returns the line after them.
Line* fill_row_of_tiles(Line* at, Line first) {
  static_assert(offsetof(Line, address) == 0 && sizeof(Line) == sizeof(uint64_t));
  uint64_t word;
  std::memcpy(&word, &first, sizeof word);
  for (int i = 0; i < 8; ++i, word += kLineDown) std::memcpy(at++, &word, sizeof word);
  return at;
}

}  // namespace

void Ppu::power_on() {
  event = kClearFlags;
  event_dot = 1;
  hit_dot = kNever;
  // nes-py powers on with rendering enabled, which makes its second frame a dot shorter.
  mask = kShowBackground | kShowSprites;
}

void Ppu::run_events(const Cartridge& cartridge, int64_t dot) {
  while (event_dot < dot) {
    if (event == kBeginLine) run_plain_lines(dot);
    handle_event(cartridge);
  }
}

void Ppu::schedule(Event next, int dots_later) {
  event = next;
  event_dot += dots_later;
}

inline void Ppu::handle_event(const Cartridge& cartridge) {
  switch (event) {
    case kClearFlags:
      status = 0;
      hit_dot = kNever;
      return schedule(kResetX, kResetXDot - 1);
    case kResetX:
      copy_scroll(kHorizontal);
      return schedule(kResetY, kResetYDot - kResetXDot);
    case kResetY:
      copy_scroll(kVertical);
      return schedule(kEndPreRender, kLastPreRenderDot - kResetYDot);
    case kEndPreRender:
      line = 0;
      return schedule(kBeginLine, odd_frame && rendering() ? 1 : 2);
    case kBeginLine:
      begin_line(cartridge);
      return schedule(kEndLine, kResetXDot - 1);
    case kEndLine:
      end_line();
      return schedule(line < kHeight ? kBeginLine : kFinishPicture, kDotsPerLine - kResetXDot + 1);
    case kFinishPicture:
      finished = live;
      return schedule(kBeginVblank, kDotsPerLine);
    case kBeginVblank:
      status |= kVblank;
      nmi_pending = (control & kNmiEnabled) != 0;
      odd_frame ^= 1;
      return schedule(kClearFlags, kVblankLines * kDotsPerLine);
  }
}

// Most of the time goes by in whole lines that can't hit sprite 0. This does those in a tight loop,
// and stops at a line that also begins before `dot`.
inline void Ppu::run_plain_lines(int64_t dot) {
  const int sprite_top = live.sprites[0].y + 1;
  const bool past_sprite = (status & kSpriteZeroHit) || line >= sprite_top + 16;
  const int last = std::min(past_sprite ? kHeight : sprite_top, kHeight - 1);
  const int count = std::min<int64_t>((dot - 1 - event_dot) / kDotsPerLine, last - line);
  if (count <= 0) return;
  Line registers{address, fine_x, control, mask, 0};
  const uint16_t horizontal = next_address & kHorizontal;
  const bool moving = rendering();
  for (Line *at = live.lines + line, *end = at + count; at < end;) {
    if (moving && end - at >= 8 && (registers.address & (kFineY | kHorizontal)) == horizontal) {
      at = fill_row_of_tiles(at, registers);
      registers.address |= kFineY;
    } else {
      *at++ = registers;
    }
    if (moving) registers.address = (one_line_down(registers.address) & kVertical) | horizontal;
  }
  address = registers.address;
  line += count;
  event_dot += count * kDotsPerLine;
}

inline void Ppu::begin_line(const Cartridge& cartridge) {
  const Line registers{address, fine_x, control, mask, 0};
  live.lines[line] = registers;
  if (!covers(live.sprites[0], registers, line) || (status & kSpriteZeroHit)) return;
  const TileRow pixels = sprite_row(cartridge, registers, live.sprites[0], line);
  if (!(pixels.low | pixels.high)) return;
  for (int column = 0; column < 8 && hit_dot == kNever; ++column) {
    const int x = live.sprites[0].x + column;
    const bool drawn = pixels.pixel(column) && shows_sprites_at(registers, x);
    if (drawn && background_pixel(cartridge, live, x, line)) hit_dot = event_dot + x;
  }
}

inline void Ppu::end_line() {
  if (rendering()) address = one_line_down(address);
  copy_scroll(kHorizontal);
  ++line;
}

void Ppu::copy_scroll(uint16_t fields) {
  if (rendering()) address = (address & ~fields) | (next_address & fields);
}

int64_t Ppu::earliest_vblank() const {
  switch (event) {
    case kBeginLine:
      return event_dot + (kVblankLine - line) * kDotsPerLine;
    case kEndLine:
      return event_dot + (kVblankLine - line) * kDotsPerLine - (kResetXDot - 1);
    case kFinishPicture:
      return event_dot + kDotsPerLine;
    case kBeginVblank:
      return event_dot;
    default:
      return event_dot + kVblankLine * kDotsPerLine;
  }
}

int64_t Ppu::earliest_status_change() const {
  if (event != kBeginLine && event != kEndLine) return std::min(event_dot, hit_dot);
  const int64_t vblank = earliest_vblank();
  const int top = live.sprites[0].y + 1;
  const int next_line = std::max(line + (event == kEndLine), top);
  if ((status & kSpriteZeroHit) || next_line >= top + 16) return std::min(vblank, hit_dot);
  return std::min({vblank, hit_dot, vblank - (kVblankLine - next_line) * kDotsPerLine});
}

int Ppu::pixels_drawn(int64_t dot) const {
  if (event == kBeginLine || event == kFinishPicture) return line * kWidth;
  if (event != kEndLine) return 0;
  return line * kWidth + std::clamp<int64_t>(dot - (event_dot - (kResetXDot - 1)), 0, kWidth);
}

uint8_t& Ppu::video_memory(const Cartridge& cartridge, int at) {
  if (at < kPaletteStart) return live.nametables[cartridge.nametable_offset(at)];
  // The sprite palettes share their transparent entries with the background's.
  return live.palette[at & (at & 3 ? 0x1f : 0x0f)];
}

void Ppu::step_address() { address = (address + (control & kStepDown ? 32 : 1)) & 0x7fff; }

uint8_t Ppu::read(const Cartridge& cartridge, int reg) {
  switch (reg) {
    case kStatus: {
      const uint8_t value = status;
      status &= ~kVblank;
      second_write = 0;
      return value;
    }
    case kSpriteData:
      return sprite_bytes()[sprite_address];
    case kData: {
      const int at = address & 0x3fff;
      uint8_t value = at < kNametablesStart ? cartridge.patterns[at] : video_memory(cartridge, at);
      if (at < kPaletteStart) std::swap(value, read_buffer);
      step_address();
      return value;
    }
    default:
      return 0;
  }
}

void Ppu::write(const Cartridge& cartridge, int reg, uint8_t value) {
  const auto set = [this](int fields, int bits) { next_address = (next_address & ~fields) | bits; };
  switch (reg) {
    case kControl:
      control = value;
      return set(kNametableX | kNametableY, (value & kNametable) << 10);
    case kMask:
      mask = value;
      return;
    case kSpriteAddress:
      sprite_address = value;
      return;
    case kSpriteData:
      return write_sprite_byte(value);
    case kScroll:
      if (second_write) {
        set(kFineY | kCoarseY, (value & 7) << 12 | (value >> 3) << 5);
      } else {
        set(kCoarseX, value >> 3);
        fine_x = value & 7;
      }
      second_write ^= 1;
      return;
    case kAddress:
      if (second_write) {
        set(0x00ff, value);
        address = next_address;
      } else {
        set(0xff00, (value & 0x3f) << 8);
      }
      second_write ^= 1;
      return;
    case kData:
      if ((address & 0x3fff) >= kNametablesStart) video_memory(cartridge, address & 0x3fff) = value;
      return step_address();
  }
}

}  // namespace nes
