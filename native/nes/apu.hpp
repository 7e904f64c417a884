// What the CPU can see of the sound chip: its length counters, its two IRQs, and the cycles that
// the DMC takes to fetch samples. Like the PPU, it catches up only when it is looked at.
#pragma once

#include <cstdint>

#include "nes/clock.hpp"

namespace nes {

constexpr int kApuStart = 0x4000, kApuStatus = 0x4015, kFrameCounter = 0x4017;

// The channel that plays samples from the cartridge.
struct Dmc {
  int64_t bit_cycle;  // when it plays the next bit
  int64_t irq_cycle;  // when it raised its IRQ, or kNever
  uint16_t address, bytes_left;
  uint8_t control, start, length;  // $4010, $4012 and $4013
  uint8_t bits_left;               // of the byte that is playing
  uint8_t buffer_full;
  uint8_t unused[7];

  void catch_up(int64_t cycle);
  int64_t next_fetch() const;  // a cycle that may have passed, or kNever
  int fetch(int64_t cycle);    // returns the byte's address
  void restart();

 private:
  int period() const;
};

struct Apu {
  static constexpr int kSteps = 4;

  void power_on();
  // Runs every cycle up to this one, which a read in it would see.
  void catch_up(int64_t cycle);
  int64_t next_frame_irq() const;  // or kNever

  uint8_t read_status(int64_t cycle);
  // Returns whether the time of an IRQ or of a fetch may have changed.
  bool write(int address, uint8_t value, int64_t cycle);

  Dmc dmc;
  int64_t sequence_cycle;  // when the frame counter's present round began
  int64_t irq_cycle;       // when it raised its IRQ, or kNever
  uint8_t lengths[4];
  uint8_t enabled, halted;  // a bit for each length counter
  uint8_t mode;             // $4017
  uint8_t step;             // the next of the round
  uint8_t written[0x18];    // to each register, for a listener that comes late

 private:
  void clock_lengths();
  void write_status(uint8_t value);
  void write_mode(uint8_t value, int64_t cycle);
};

}  // namespace nes
