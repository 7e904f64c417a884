// The picture processor, run by event: it does nothing until the CPU looks, then catches up.
#pragma once

#include <cstdint>

#include "nes/clock.hpp"
#include "nes/scene.hpp"

namespace nes {

// The cartridge, as the PPU is wired to it.
struct VideoBus {
  const Cartridge& cartridge;
  Board& board;
};

struct Ppu {
  enum Register { kControl, kMask, kStatus, kSpriteAddress, kSpriteData, kScroll, kAddress, kData };
  enum Status : uint8_t { kSpriteZeroHit = 0x40, kVblank = 0x80 };
  enum Event : uint8_t {
    kClearFlags,
    kResetX,
    kResetY,
    kEndPreRender,
    kBeginLine,
    kEndLine,
    kFinishPicture,
    kBeginVblank,
  };

  static constexpr int kVblankLines = 20;

  void power_on(bool nes_py_timing);

  // Runs every dot before `dot`.
  void catch_up(VideoBus bus, int64_t dot) {
    if (event_dot < dot) run_events(bus, dot);
    if (hit_dot < dot) status |= kSpriteZeroHit, hit_dot = kNever;
  }

  // None of these can happen before the dot returned, unless the CPU writes to a register.
  int64_t earliest_vblank() const;
  int64_t earliest_status_change(VideoBus bus) const;
  int64_t earliest_clock(int count) const;  // of an MMC3's counter, the last of so many

  bool in_vblank() const { return event == kClearFlags; }
  bool on_a_line() const { return event == kBeginLine || event == kEndLine; }
  bool is_drawing() const { return rendering() && !in_vblank() && event != kBeginVblank; }
  // While in vblank, the dot at which it began.
  int64_t vblank_began() const { return event_dot - kVblankLines * kDotsPerLine; }
  // Between a picture's end and vblank, the dot by which the next picture will have ended.
  int64_t next_picture_end() const {
    return event_dot + (kVblankLines + 1 + kHeight) * kDotsPerLine;
  }

  // A line is drawn with one set of switches and banks, so a change at `dot` takes effect from the
  // nearest start of a line. These follow a write to a register, and a mapper's switch.
  void note_switches(int64_t dot);
  void note_banks(Board& board, int64_t dot);

  // How many pixels of `live`, counted along its lines, have been drawn before `dot`.
  int pixels_drawn(int64_t dot) const;

  uint8_t read(VideoBus bus, int reg);
  void write(VideoBus bus, int reg, uint8_t value);
  void write_sprite_byte(uint8_t value) { sprite_bytes()[sprite_address++] = value; }

  Scene live;      // video memory, and the lines of the frame being drawn
  Scene finished;  // as it stood at line 240, before the NMI could change the sprites

  int64_t event_dot;  // when `event` is due
  int64_t hit_dot;    // when sprite 0 hits the background on the current line, if it does
  uint16_t address;
  uint16_t next_address;
  Event event;
  uint8_t line;
  uint8_t fine_x;
  uint8_t control;
  uint8_t mask;
  uint8_t status;
  uint8_t sprite_address;
  uint8_t read_buffer;
  uint8_t second_write;
  uint8_t odd_frame;
  uint8_t nmi_pending;
  uint8_t banks;  // as in Line

 private:
  bool rendering() const { return mask & (kShowBackground | kShowSprites); }
  bool early_in_line(int64_t dot) const;
  uint8_t* sprite_bytes() { return reinterpret_cast<uint8_t*>(live.sprites); }
  void schedule(Event next, int dots_later);
  void run_events(VideoBus bus, int64_t dot);
  void handle_event(VideoBus bus);
  int first_line_to_hit(VideoBus bus, int first) const;
  void run_plain_lines(VideoBus bus, int64_t dot);
  void begin_line(VideoBus bus);
  void end_line();
  void clock_mapper(VideoBus bus, int64_t line_end, int lines);
  void clock_mapper_after_vblank(VideoBus bus);
  void copy_scroll(uint16_t fields);
  uint8_t& video_memory(VideoBus bus, int at);
  void step_address();
};

}  // namespace nes
