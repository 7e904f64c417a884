#include "nes/cartridge.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <tuple>

namespace nes {
namespace {

constexpr size_t kHeaderSize = 16, kTrainerSize = 512, kKilobyte = 1024;
constexpr size_t kRamOnBoard = 8 * kKilobyte;  // of each kind
constexpr size_t kMostProgram = 1024 * kKilobyte, kMostPatterns = 256 * kKilobyte;
constexpr uint8_t kVerticalFlag = 0x01, kTrainerFlag = 0x04, kFourScreensFlag = 0x08;
constexpr int kSubmapperWithBusConflicts = 2;

void require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

struct Header {
  explicit Header(const uint8_t* bytes) : flags(bytes[6]) {
    const bool nes_2 = (bytes[7] & 0x0c) == 0x08;
    const auto later = [&](int index) { return nes_2 ? bytes[index] : 0; };
    mapper = flags >> 4 | (bytes[7] & 0xf0) | (later(8) & 0x0f) << 8;
    submapper = later(8) >> 4;
    program = rom_size(bytes[4], later(9) & 0x0f, 16 * kKilobyte);
    patterns = rom_size(bytes[5], later(9) >> 4, 8 * kKilobyte);
    work_ram = ram_size(later(10) & 0x0f) + ram_size(later(10) >> 4);
    pattern_ram = ram_size(later(11) & 0x0f) + ram_size(later(11) >> 4);
  }

  // With its high part at 15, the low part is an exponent and a multiplier.
  static uint64_t rom_size(int low, int high, size_t unit) {
    if (high < 0x0f) return (high << 8 | low) * unit;
    return uint64_t((low & 3) * 2 + 1) << std::min(low >> 2, 40);
  }
  static size_t ram_size(int shift) { return shift ? 64 << shift : 0; }

  int flags, mapper, submapper;
  uint64_t program, patterns, work_ram, pattern_ram;  // in bytes
};

std::string in_kilobytes(uint64_t bytes) { return std::to_string(bytes / kKilobyte) + " KB"; }

Mapper supported_mapper(int number) {
  for (const Mapper mapper : {kNrom, kMmc1, kUxrom, kCnrom, kMmc3, kAxrom}) {
    if (mapper == number) return mapper;
  }
  throw std::invalid_argument("it uses mapper " + std::to_string(number) +
                              ", and only mappers 0, 1, 2, 3, 4 and 7 are supported");
}

void check_sizes(const Header& header, size_t most_program) {
  const auto fits = [](uint64_t size, size_t most) { return size <= most && size % 0x2000 == 0; };
  require(header.program && fits(header.program, most_program),
          "its header does not describe from 8 KB to " + in_kilobytes(most_program) +
              " of program, in whole banks");
  require(fits(header.patterns, kMostPatterns), "its header does not describe up to " +
                                                    in_kilobytes(kMostPatterns) +
                                                    " of patterns, in whole banks");
  const uint64_t ram = std::max(header.work_ram, header.pattern_ram);
  require(ram <= kRamOnBoard, "it needs " + in_kilobytes(ram) +
                                  " of work RAM or pattern RAM, and only 8 KB are supported");
}

// Repeats the end of a ROM until its size is a power of two, so that the last bank stays the last.
std::vector<uint8_t> filled_out(std::string_view rom, size_t least) {
  std::string whole(rom);
  size_t size = least;
  while (size < whole.size()) size *= 2;
  while (whole.size() < size) {
    whole += whole.substr(whole.size() - std::min(whole.size(), size - whole.size()));
  }
  return {whole.begin(), whole.end()};
}

}  // namespace

bool Layout::operator==(const Layout& other) const {
  const auto fields = [](const Layout& of) {
    return std::tie(of.mapper, of.program_banks, of.pattern_banks, of.mirroring, of.pattern_ram,
                    of.bus_conflicts, of.nes_py_timing);
  };
  return fields(*this) == fields(other);
}

Cartridge::Cartridge(std::string_view file, bool nes_py_timing) {
  require(file.size() >= kHeaderSize && file.substr(0, 4) == "NES\x1a", "it has no iNES header");
  const Header header(reinterpret_cast<const uint8_t*>(file.data()));
  this->nes_py_timing = nes_py_timing;
  mapper = supported_mapper(header.mapper);
  mirroring = header.flags & kVerticalFlag ? kVerticalMirroring : kHorizontalMirroring;
  if (header.flags & kFourScreensFlag) mirroring = kFourScreens;
  pattern_ram = header.patterns == 0;
  bus_conflicts = header.submapper == kSubmapperWithBusConflicts &&
                  (mapper == kUxrom || mapper == kCnrom || mapper == kAxrom);
  const size_t trainer_size = header.flags & kTrainerFlag ? kTrainerSize : 0;
  require(!nes_py_timing ||
              (mapper == kNrom && !pattern_ram && !trainer_size && mirroring != kFourScreens),
          "its header is not like that of Super Mario Bros., which has mapper 0, patterns in ROM, "
          "two nametables and no trainer");
  check_sizes(header, switches_program() ? kMostProgram : 4 * kProgramBank);

  const size_t needed = kHeaderSize + trainer_size + header.program + header.patterns;
  require(file.size() >= needed, "it is cut short: " + std::to_string(file.size()) + " bytes of " +
                                     std::to_string(needed));
  file.remove_prefix(kHeaderSize);
  trainer.assign(file.begin(), file.begin() + trainer_size);
  program = filled_out(file.substr(trainer_size, header.program), 4 * kProgramBank);
  program_banks = program.size() / kProgramBank;
  program.resize(program.size() + 4);
  if (!pattern_ram) {
    patterns = filled_out(file.substr(trainer_size + header.program, header.patterns), kRamOnBoard);
  }
  pattern_banks = (pattern_ram ? kRamOnBoard : patterns.size()) / kPatternBank;
  tiles.resize(patterns.size() / kTileBytes);
  for (size_t i = 0; i < tiles.size(); ++i) decode_tile(&patterns[i * kTileBytes], tiles[i]);
}

}  // namespace nes
