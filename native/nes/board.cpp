#include "nes/board.hpp"

#include <algorithm>

#include "nes/mappers/axrom.hpp"
#include "nes/mappers/cnrom.hpp"
#include "nes/mappers/nrom.hpp"
#include "nes/mappers/uxrom.hpp"

namespace nes {

constexpr int kTrainerStart = 0x7000;

void Board::power_on(const Cartridge& cartridge) {
  std::copy(cartridge.trainer.begin(), cartridge.trainer.end(),
            work_ram + (kTrainerStart - kWorkRamStart));
  nrom::power_on(banks, cartridge.mirroring);
  mmc3.irq_dot = kNever;
  if (cartridge.mapper == kMmc1) mmc1.write(banks, kProgramStart, Mmc1::kReset);
  if (cartridge.mapper == kMmc3) mmc3.power_on(banks);
  if (cartridge.mapper == kAxrom) axrom::write(banks, 0);
  wrap_banks(cartridge);
  banks_from_line[0] = banks.video;
}

bool Board::write(const Cartridge& cartridge, int address, uint8_t value) {
  switch (cartridge.mapper) {
    case kNrom:
      return false;
    case kMmc1:
      if (!mmc1.write(banks, address, value)) return false;
      break;
    case kUxrom:
      uxrom::write(banks, value);
      break;
    case kCnrom:
      cnrom::write(banks, value);
      break;
    case kMmc3:
      if (!mmc3.write(banks, address, value)) return false;
      break;
    case kAxrom:
      axrom::write(banks, value);
      break;
  }
  wrap_banks(cartridge);
  return true;
}

// A mapper's outputs may be more than the cartridge has wires for.
void Board::wrap_banks(const Cartridge& cartridge) {
  const uint8_t last_program = cartridge.program_banks - 1;
  const uint8_t last_patterns = cartridge.pattern_banks - 1;
  for (uint8_t& bank : banks.program) bank &= last_program;
  for (uint8_t& bank : banks.video.patterns) bank &= last_patterns;
  if (cartridge.mirroring == kFourScreens) banks.video.mirroring = kFourScreens;
}

}  // namespace nes
