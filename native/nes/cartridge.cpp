#include "nes/cartridge.hpp"

#include <stdexcept>
#include <string>

namespace nes {
namespace {

constexpr size_t kHeaderSize = 16;
constexpr size_t kProgramBank = 0x4000;
constexpr uint8_t kVerticalMirroring = 0x01, kTrainer = 0x04, kFourScreens = 0x08;

Tile decode_tile(const uint8_t* planes) {
  Tile tile{};
  tile.blank = true;
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 8; ++column) {
      const uint64_t pixel = uint64_t{0xff} << column * 8;
      if (planes[row] & (0x80 >> column)) tile.rows[row].low |= pixel;
      if (planes[row + 8] & (0x80 >> column)) tile.rows[row].high |= pixel;
    }
    if (planes[row] | planes[row + 8]) tile.blank = false;
  }
  return tile;
}

}  // namespace

Cartridge::Cartridge(std::string_view file) {
  if (file.size() < kHeaderSize || file.substr(0, 4) != "NES\x1a") {
    throw std::invalid_argument("it has no iNES header");
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(file.data());
  const int program_banks = bytes[4], pattern_banks = bytes[5], flags = bytes[6];
  const int mapper = (flags >> 4) | (bytes[7] & 0xf0);
  if (mapper != 0) {
    throw std::invalid_argument("it uses mapper " + std::to_string(mapper) +
                                ", and only mapper 0 is supported");
  }
  if (program_banks < 1 || program_banks > 2 || pattern_banks != 1 ||
      (flags & (kTrainer | kFourScreens))) {
    throw std::invalid_argument(
        "its header does not describe 16 or 32 KB of program and 8 KB of patterns, with no "
        "trainer and two nametables");
  }
  const size_t program_size = program_banks * kProgramBank;
  const size_t needed = kHeaderSize + program_size + patterns.size();
  if (file.size() < needed) {
    throw std::invalid_argument("it is cut short: " + std::to_string(file.size()) + " bytes of " +
                                std::to_string(needed));
  }
  vertical_mirroring = flags & kVerticalMirroring;
  for (size_t i = 0; i < 2 * kProgramBank; ++i) program[i] = bytes[kHeaderSize + i % program_size];
  for (size_t i = 0; i < patterns.size(); ++i) patterns[i] = bytes[kHeaderSize + program_size + i];
  for (size_t i = 0; i < tiles.size(); ++i) tiles[i] = decode_tile(&patterns[i * 16]);
}

}  // namespace nes
