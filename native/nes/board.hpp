// The part of a cartridge that changes: its mapper's registers, and its RAM.
#pragma once

#include <cstdint>

#include "nes/cartridge.hpp"
#include "nes/mappers/mmc1.hpp"
#include "nes/mappers/mmc3.hpp"

namespace nes {

constexpr int kWorkRamSize = kProgramStart - kWorkRamStart;

struct Board {
  // The board must be all zeros.
  void power_on(const Cartridge& cartridge);
  // A write to the program's addresses, which is for the mapper. Returns false if it is certain to
  // have switched nothing.
  bool write(const Cartridge& cartridge, int address, uint8_t value);

  Mmc3 mmc3;
  Mmc1 mmc1;
  Banks banks;
  uint8_t unused[5];
  // For drawing later. An entry is made at the picture's first line, and at each line that begins
  // with other banks than the one above. `Line::banks` says which entry a line uses.
  VideoBanks banks_from_line[256];
  uint8_t work_ram[kWorkRamSize];
  // These come last, since a snapshot leaves them out unless the cartridge has them.
  uint8_t pattern_ram[8 * kPatternBank];
  uint8_t nametables[2 * kNametableSize];  // the third and fourth

 private:
  void wrap_banks(const Cartridge& cartridge);
};

}  // namespace nes
