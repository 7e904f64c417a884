// Which parts of a cartridge the CPU and the PPU see. Switching these is a mapper's job.
#pragma once

#include <cstdint>

namespace nes {

constexpr int kWorkRamStart = 0x6000, kProgramStart = 0x8000;
// The smallest parts that any mapper switches.
constexpr int kProgramBank = 0x2000, kPatternBank = 0x400, kNametableSize = 0x400;
constexpr int kLastBank = -1;

// For each of the PPU's four nametables, two bits say which memory it is. The first is lowest.
enum Mirroring : uint8_t {
  kFirstScreen = 0b00'00'00'00,
  kSecondScreen = 0b01'01'01'01,
  kVerticalMirroring = 0b01'00'01'00,
  kHorizontalMirroring = 0b01'01'00'00,
  kFourScreens = 0b11'10'01'00,
};

struct VideoBanks {
  uint8_t patterns[8];
  Mirroring mirroring;

  // Where a PPU address lies in the cartridge's patterns, and which nametable's memory it is in.
  int pattern_offset(int address) const {
    return patterns[address / kPatternBank] * kPatternBank + address % kPatternBank;
  }
  int nametable(int address) const { return mirroring >> (address >> 9 & 6) & 3; }
};

struct Banks {
  uint8_t program[4];
  VideoBanks video;

  // Each shows, from `address` on, one of the banks of so many KB. A number past the last wraps.
  void map_program(unsigned address, int kilobytes, int bank) {
    map(program + (address - kProgramStart) / kProgramBank, kilobytes / 8, bank);
  }
  void map_patterns(unsigned address, int kilobytes, int bank) {
    map(video.patterns + address / kPatternBank, kilobytes, bank);
  }

 private:
  static void map(uint8_t* slots, int count, int bank) {
    for (int i = 0; i < count; ++i) slots[i] = bank * count + i;
  }
};

}  // namespace nes
