// The picture processor, run by event: it does nothing until the CPU looks, then catches up.
// Time is counted in dots, three to a CPU cycle.
#pragma once

#include <cstdint>
#include <limits>

#include "nes/cartridge.hpp"
#include "nes/scene.hpp"

namespace nes {

struct Ppu {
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

  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  void power_on();

  // Runs every dot before `dot`.
  void catch_up(const Cartridge& cartridge, int64_t dot) {
    if (event_dot < dot) run_events(cartridge, dot);
    if (hit_dot < dot) status |= kSpriteZeroHit, hit_dot = kNever;
  }

  // Neither can happen before the dot returned, unless the CPU writes to a register.
  int64_t earliest_vblank() const;
  int64_t earliest_status_change() const;

  // How many pixels of `live`, counted along its lines, have been drawn before `dot`.
  int pixels_drawn(int64_t dot) const;

  uint8_t read(const Cartridge& cartridge, int reg);
  void write(const Cartridge& cartridge, int reg, uint8_t value);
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
  uint8_t unused;

 private:
  bool rendering() const { return mask & (kShowBackground | kShowSprites); }
  uint8_t* sprite_bytes() { return reinterpret_cast<uint8_t*>(live.sprites); }
  void schedule(Event next, int dots_later);
  void run_events(const Cartridge& cartridge, int64_t dot);
  void handle_event(const Cartridge& cartridge);
  void run_plain_lines(int64_t dot);
  void begin_line(const Cartridge& cartridge);
  void end_line();
  void copy_scroll(uint16_t fields);
  uint8_t& video_memory(const Cartridge& cartridge, int at);
  void step_address();
};

}  // namespace nes
