// A cartridge: everything about a game that never changes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "nes/banks.hpp"
#include "nes/tile.hpp"

namespace nes {

enum Mapper { kNrom = 0, kMmc1 = 1, kUxrom = 2, kCnrom = 3, kMmc3 = 4, kAxrom = 7 };

// How a cartridge is wired. A state is safe to run with any cartridge of the same layout.
struct Layout {
  Mapper mapper;
  int program_banks, pattern_banks;  // each a power of two
  Mirroring mirroring;               // until a mapper changes it
  bool pattern_ram;
  bool bus_conflicts;  // the mapper gets what is written, ANDed with the program's byte there
  // Whether it runs as in nes-py, and not as on a real NES. Super Mario Bros. does, because its
  // policies were trained so. docs/emulator.md lists the differences.
  bool nes_py_timing;

  bool switches_program() const { return mapper != kNrom && mapper != kCnrom; }
  bool operator==(const Layout& other) const;
};

struct Cartridge : Layout {
  // Reads an iNES or NES 2.0 file. Throws std::invalid_argument, saying what is wrong with it.
  Cartridge(std::string_view file, bool nes_py_timing);

  const uint8_t* program_bank(int bank) const { return program.data() + bank * kProgramBank; }

  std::vector<uint8_t> program;   // padded, so that a fetch may read a whole word
  std::vector<uint8_t> patterns;  // empty with pattern RAM
  std::vector<Tile> tiles;        // the same, decoded
  std::vector<uint8_t> trainer;   // empty, or what work RAM holds at $7000 to begin with
};

}  // namespace nes
