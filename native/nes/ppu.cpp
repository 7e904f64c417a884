#include "nes/ppu.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

namespace nes {
namespace {

constexpr int kVblankLine = 241;
// Dots within a line, counted from 1.
constexpr int kResetXDot = 258, kResetYDot = 304;
// When a PPU decides whether to drop a dot from the line before the picture, and when nes-py does.
constexpr int kDropDot = 338, kNesPyDropDot = 340;
// When it first fetches a sprite's pattern, and the next line's background's.
constexpr int kSpriteFetchDot = 260, kBackgroundFetchDot = 324;
constexpr int kLineDown = 0x1000;  // one step of the fine y
constexpr int kNametablesStart = 0x2000, kPaletteStart = 0x3f00;

uint16_t one_line_down(uint16_t address) {
  if ((address & kFineY) != kFineY) return address + kLineDown;
  const int row = (address & kCoarseY) >> 5;
  address &= ~(kFineY | kCoarseY);
  return row == 29 ? address ^ kNametableY : address | ((row + 1) & 31) << 5;
}

// Notes the registers of the lines from `at` to `end`, as the PPU moves down the picture with
// `horizontal` as each line's scroll after the first. Returns the address of the line after them.
uint16_t note_lines(Line* at, Line* end, Line first, uint16_t horizontal) {
  static_assert(offsetof(Line, address) == 0 && sizeof(Line) == sizeof(uint64_t));
  uint16_t address = std::exchange(first.address, 0);
  uint64_t others;
  std::memcpy(&others, &first, sizeof others);
  const auto note = [&](uint64_t word) { std::memcpy(at++, &word, sizeof word); };
  while (at < end) {
    if (end - at >= 8 && (address & (kFineY | kHorizontal)) == horizontal) {
      // The eight lines of a row of tiles differ only in their fine y.
      for (int i = 0; i < 8; ++i) note((others | address) + i * kLineDown);
      address |= kFineY;
    } else {
      note(others | address);
    }
    address = (one_line_down(address) & kVertical) | horizontal;
  }
  return address;
}

}  // namespace

void Ppu::power_on(bool nes_py_timing) {
  hit_dot = kNever;
  if (nes_py_timing) {
    event = kClearFlags, event_dot = 1;
    mask = kShowBackground | kShowSprites;  // which makes its second frame a dot shorter
  } else {
    event = kBeginVblank, event_dot = kDotsPerLine, line = kHeight;  // as between any two frames
  }
}

void Ppu::run_events(VideoBus bus, int64_t dot) {
  while (event_dot < dot) {
    if (event == kBeginLine) run_plain_lines(bus, dot);
    handle_event(bus);
  }
}

void Ppu::schedule(Event next, int dots_later) {
  event = next;
  event_dot += dots_later;
}

inline void Ppu::handle_event(VideoBus bus) {
  const auto drop_dot = [&] { return bus.cartridge.nes_py_timing ? kNesPyDropDot : kDropDot; };
  switch (event) {
    case kClearFlags:
      status = 0;
      hit_dot = kNever;
      clock_mapper_after_vblank(bus);
      return schedule(kResetX, kResetXDot - 1);
    case kResetX:
      copy_scroll(kHorizontal);
      clock_mapper(bus, event_dot, 1);
      if (rendering() && !bus.cartridge.nes_py_timing) sprite_address = 0;
      return schedule(kResetY, kResetYDot - kResetXDot);
    case kResetY:
      copy_scroll(kVertical);
      return schedule(kEndPreRender, drop_dot() - kResetYDot);
    case kEndPreRender:
      line = banks = 0;
      bus.board.banks_from_line[0] = bus.board.banks.video;
      return schedule(kBeginLine, kDotsPerLine + 1 - drop_dot() - (odd_frame && rendering()));
    case kBeginLine:
      begin_line(bus);
      return schedule(kEndLine, kResetXDot - 1);
    case kEndLine:
      end_line();
      clock_mapper(bus, event_dot, 1);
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

// The first line, from this one on, where sprite 0 has a pixel that could hit, or else kHeight.
inline int Ppu::first_line_to_hit(VideoBus bus, int first) const {
  if ((status & kSpriteZeroHit) || !(mask & kShowBackground) || !(mask & kShowSprites))
    return kHeight;
  const Sprite sprite = live.sprites[0];
  const Line registers{address, fine_x, control, mask, banks, 0};
  const int end = std::min(sprite.y + 1 + registers.sprite_height(), kHeight);
  for (int y = std::max(first, sprite.y + 1); y < end; ++y) {
    const TileRow pixels = sprite_row({bus.cartridge, bus.board, live}, registers, sprite, y);
    if (pixels.low | pixels.high) return y;
  }
  return kHeight;
}

// Most of the time goes by in whole lines that can't hit sprite 0. This does those in a tight loop,
// and stops at a line that also begins before `dot`.
inline void Ppu::run_plain_lines(VideoBus bus, int64_t dot) {
  if (dot - event_dot <= kDotsPerLine) return;
  const int last = std::min(first_line_to_hit(bus, line), kHeight - 1);
  const int count = std::min(int(dot - 1 - event_dot) / kDotsPerLine, last - line);
  if (count <= 0) return;
  const Line registers{address, fine_x, control, mask, banks, 0};
  Line* const first = live.lines + line;
  if (rendering()) {
    address = note_lines(first, first + count, registers, next_address & kHorizontal);
  } else {
    std::fill_n(first, count, registers);
  }
  clock_mapper(bus, event_dot + kResetXDot - 1, count);
  line += count;
  event_dot += count * kDotsPerLine;
}

inline void Ppu::begin_line(VideoBus bus) {
  const Line registers{address, fine_x, control, mask, banks, 0};
  live.lines[line] = registers;
  if (!covers(live.sprites[0], registers, line) || (status & kSpriteZeroHit)) return;
  const Screen screen{bus.cartridge, bus.board, live};
  const TileRow pixels = sprite_row(screen, registers, live.sprites[0], line);
  if (!(pixels.low | pixels.high)) return;
  for (int column = 0; column < 8 && hit_dot == kNever; ++column) {
    const int x = live.sprites[0].x + column;
    if (!pixels.pixel(column) || !shows_sprites_at(registers, x)) continue;
    if (x == kWidth - 1 && !bus.cartridge.nes_py_timing) return;  // the last pixel never hits
    if (background_pixel(screen, x, line)) hit_dot = event_dot + x;
  }
}

inline void Ppu::end_line() {
  if (rendering()) address = one_line_down(address);
  copy_scroll(kHorizontal);
  ++line;
}

// A12 rises once a line, if the background and the sprites are fetched from different halves of
// the patterns. Unused tall sprites are fetched from the second half.
inline void Ppu::clock_mapper(VideoBus bus, int64_t line_end, int lines) {
  if (bus.cartridge.mapper != kMmc3 || !rendering()) return;
  const bool background_high = control & kBackgroundPatterns;
  if (!(control & kTallSprites) && background_high == bool(control & kSpritePatterns)) return;
  const int rise = background_high ? kBackgroundFetchDot : kSpriteFetchDot;
  bus.board.mmc3.clock(line_end + rise - kResetXDot, lines);
}

// It rises once more as the first tile is fetched, unless the address register has kept it high.
inline void Ppu::clock_mapper_after_vblank(VideoBus bus) {
  if (bus.cartridge.mapper != kMmc3 || !rendering()) return;
  if ((control & kBackgroundPatterns) && !(address & kA12)) bus.board.mmc3.clock(event_dot + 3);
}

bool Ppu::early_in_line(int64_t dot) const {
  return event == kEndLine && event_dot - dot > kWidth / 2;
}

void Ppu::note_switches(int64_t dot) {
  if (early_in_line(dot)) live.lines[line].control = control, live.lines[line].mask = mask;
}

void Ppu::note_banks(Board& board, int64_t dot) {
  if (!on_a_line()) return;
  if (early_in_line(dot)) {
    live.lines[line].banks = banks = line;
  } else {
    banks = line + (event == kEndLine);
  }
  board.banks_from_line[banks] = board.banks.video;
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

int64_t Ppu::earliest_clock(int count) const {
  if (event == kBeginLine) return event_dot + kResetXDot - 1 + (count - 1) * kDotsPerLine;
  return event_dot + std::max(count - (event == kEndLine ? 1 : 2), 0) * kDotsPerLine;
}

int64_t Ppu::earliest_status_change(VideoBus bus) const {
  if (!on_a_line()) return std::min(event_dot, hit_dot);
  if (hit_dot != kNever) return hit_dot;
  const int hit_line = first_line_to_hit(bus, line + (event == kEndLine));
  return earliest_vblank() - (hit_line < kHeight ? (kVblankLine - hit_line) * kDotsPerLine : 0);
}

int Ppu::pixels_drawn(int64_t dot) const {
  if (event == kBeginLine || event == kFinishPicture) return line * kWidth;
  if (event != kEndLine) return 0;
  return line * kWidth + std::clamp<int64_t>(dot - (event_dot - (kResetXDot - 1)), 0, kWidth);
}

uint8_t& Ppu::video_memory(VideoBus bus, int at) {
  if (at < kPaletteStart) {
    const int table = bus.board.banks.video.nametable(at);
    uint8_t* const tables = table < 2 ? live.nametables : bus.board.nametables;
    return tables[(table & 1) * kNametableSize + at % kNametableSize];
  }
  // The sprite palettes share their transparent entries with the background's.
  return live.palette[at & (at & 3 ? 0x1f : 0x0f)];
}

void Ppu::step_address() { address = (address + (control & kStepDown ? 32 : 1)) & 0x7fff; }

uint8_t Ppu::read(VideoBus bus, int reg) {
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
      const uint8_t* patterns =
          bus.cartridge.pattern_ram ? bus.board.pattern_ram : bus.cartridge.patterns.data();
      uint8_t value = at < kNametablesStart ? patterns[bus.board.banks.video.pattern_offset(at)]
                                            : video_memory(bus, at);
      if (at < kPaletteStart) {
        std::swap(value, read_buffer);
      } else if (!bus.cartridge.nes_py_timing) {  // the buffer gets the nametable beneath
        value &= 0x3f, read_buffer = video_memory(bus, at - 0x1000);
      }
      step_address();
      return value;
    }
    default:
      return 0;
  }
}

void Ppu::write(VideoBus bus, int reg, uint8_t value) {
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
      if (const int at = address & 0x3fff; at >= kNametablesStart) {
        video_memory(bus, at) = value;
      } else if (bus.cartridge.pattern_ram) {
        bus.board.pattern_ram[bus.board.banks.video.pattern_offset(at)] = value;
      }
      return step_address();
  }
}

}  // namespace nes
