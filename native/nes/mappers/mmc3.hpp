// Mapper 4, MMC3, in its later revision. It has eight bank registers, and a counter that raises an
// IRQ after so many lines. The counter is clocked when bit 12 of the PPU's address (A12) rises.
#pragma once

#include <utility>

#include "nes/banks.hpp"
#include "nes/clock.hpp"

namespace nes {

constexpr int kA12 = 0x1000;

struct Mmc3 {
  enum Port {
    kSelect = 0x8000,
    kBank = 0x8001,
    kMirroring = 0xa000,
    kLatch = 0xc000,
    kReload = 0xc001,
    kDisableIrq = 0xe000,
    kEnableIrq = 0xe001,
  };
  enum Select : uint8_t { kRegister = 0x07, kSwapProgram = 0x40, kSwapPatterns = 0x80 };

  int64_t irq_dot;  // when it raised the IRQ, or kNever
  uint8_t registers[8];
  uint8_t select;
  uint8_t latch;
  uint8_t counter;  // at 0, the next clock reloads it
  uint8_t irq_enabled;
  uint8_t unused[4];

  void power_on(Banks& banks) {
    *this = {kNever, {0, 2, 4, 5, 6, 7, 0, 1}, 0, 0, 0, 0, {}};
    map_program(banks), map_patterns(banks);
  }

  // Returns whether it has mapped the banks anew.
  bool write(Banks& banks, int address, uint8_t value) {
    switch (address & kEnableIrq) {
      case kSelect:
        if (!((std::exchange(select, value) ^ value) & (kSwapProgram | kSwapPatterns))) break;
        return map_program(banks), map_patterns(banks), true;
      case kBank:
        if (std::exchange(registers[select & kRegister], value) == value) break;
        return (select & kRegister) < 6 ? map_patterns(banks) : map_program(banks), true;
      case kMirroring:
        banks.video.mirroring = value & 1 ? kHorizontalMirroring : kVerticalMirroring;
        return true;
      case kLatch:
        latch = value;
        break;
      case kReload:
        counter = 0;
        break;
      case kDisableIrq:
        irq_enabled = 0, irq_dot = kNever;
        break;
      case kEnableIrq:
        irq_enabled = 1;
        break;
    }
    return false;
  }

  bool awaits_irq() const { return irq_enabled && irq_dot == kNever; }
  int clocks_to_zero() const { return counter ? counter : latch + 1; }

  // So many clocks, a line apart, the first at `dot`.
  void clock(int64_t dot, int count = 1) {
    const int to_zero = clocks_to_zero();
    if (count < to_zero) {
      counter = to_zero - count;
      return;
    }
    if (awaits_irq()) irq_dot = dot + (to_zero - 1) * kDotsPerLine;
    const int beyond = (count - to_zero) % (latch + 1);
    counter = beyond ? latch + 1 - beyond : 0;
  }

 private:
  void map_program(Banks& banks) const {
    const int swap_program = select & kSwapProgram ? 0x4000 : 0;
    banks.map_program(0x8000 ^ swap_program, 8, registers[6]);
    banks.map_program(0xa000, 8, registers[7]);
    banks.map_program(0xc000 ^ swap_program, 8, kLastBank - 1);
  }

  void map_patterns(Banks& banks) const {
    const int swap_patterns = select & kSwapPatterns ? 0x1000 : 0;
    banks.map_patterns(0x0000 ^ swap_patterns, 2, registers[0] / 2);
    banks.map_patterns(0x0800 ^ swap_patterns, 2, registers[1] / 2);
    for (int i = 0; i < 4; ++i) {
      banks.map_patterns((0x1000 ^ swap_patterns) + i * kPatternBank, 1, registers[2 + i]);
    }
  }
};

}  // namespace nes
