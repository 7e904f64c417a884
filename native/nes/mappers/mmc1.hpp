// Mapper 1, MMC1. It has four registers, and each is written a bit at a time, the lowest first.
#pragma once

#include "nes/banks.hpp"

namespace nes {

struct Mmc1 {
  enum Register { kControl, kFirstPatterns, kSecondPatterns, kProgram };
  enum Control : uint8_t {
    kMirroring = 0x03,
    kFixLastHalf = 0x04,  // of the program, and not the first
    kSplitProgram = 0x08,
    kSplitPatterns = 0x10,
  };
  static constexpr uint8_t kReset = 0x80;
  static constexpr int kBits = 5;

  uint8_t registers[4];
  uint8_t bits, bit_count;  // those that have come so far

  // Returns whether it has mapped the banks anew.
  bool write(Banks& banks, int address, uint8_t value) {
    if (value & kReset) {
      registers[kControl] |= kSplitProgram | kFixLastHalf;
    } else {
      bits = bits >> 1 | (value & 1) << (kBits - 1);
      if (++bit_count < kBits) return false;
      registers[address >> 13 & 3] = bits;
    }
    bits = bit_count = 0;
    map_program(banks), map_video(banks);
    return true;
  }

 private:
  void map_program(Banks& banks) const {
    // A board with 512 KB takes the highest bit from a register that it has no other use for.
    const int first = registers[kFirstPatterns] & 0x10, last = first + 0x0f;
    const int chosen = first + (registers[kProgram] & 0x0f);
    if (!(registers[kControl] & kSplitProgram)) return banks.map_program(0x8000, 32, chosen / 2);
    const bool fix_last = registers[kControl] & kFixLastHalf;
    banks.map_program(0x8000, 16, fix_last ? chosen : first);
    banks.map_program(0xc000, 16, fix_last ? last : chosen);
  }

  void map_video(Banks& banks) const {
    constexpr Mirroring kChoices[] = {kFirstScreen, kSecondScreen, kVerticalMirroring,
                                      kHorizontalMirroring};
    banks.video.mirroring = kChoices[registers[kControl] & kMirroring];
    if (registers[kControl] & kSplitPatterns) {
      banks.map_patterns(0x0000, 4, registers[kFirstPatterns]);
      banks.map_patterns(0x1000, 4, registers[kSecondPatterns]);
    } else {
      banks.map_patterns(0x0000, 8, registers[kFirstPatterns] / 2);
    }
  }
};

}  // namespace nes
