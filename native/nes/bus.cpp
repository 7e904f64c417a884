// The CPU's address space between RAM and the cartridge. There is no sound and no second pad.
#include <cstring>

#include "nes/machine.hpp"

namespace nes {
namespace {

constexpr int kPpuEnd = 0x4000;
constexpr int kPad1 = 0x4016, kPad2 = 0x4017;
constexpr int kDmaCycles = 513;
constexpr uint8_t kOpenBus = 0x40;

}  // namespace

uint8_t Machine::read_io(int address, int64_t cycle) {
  if (address < kPpuEnd) {
    state.ppu.catch_up(cartridge, (cycle + 1) * kDotsPerCycle);
    return state.ppu.read(cartridge, address & 7);
  }
  if (address == kPad1) {
    Pad& pad = state.pad;
    const uint8_t bits = pad.strobe ? pad.buttons : pad.shift;
    pad.shift = bits >> 1;
    return kOpenBus | (bits & 1);
  }
  if (expansion && address >= kExpansionStart) return expansion[address - kExpansionStart];
  return address == kPad2 ? kOpenBus : 0;
}

int Machine::write_io(int address, uint8_t value, int64_t cycle) {
  Ppu& ppu = state.ppu;
  if (address < kPpuEnd) {
    ppu.catch_up(cartridge, (cycle + 1) * kDotsPerCycle);
    ppu.write(cartridge, address & 7, value);
  } else if (address == kSpriteDma) {
    ppu.catch_up(cartridge, (cycle + 1) * kDotsPerCycle);
    if (const int page = value << 8; page < kRamSize && ppu.sprite_address == 0) {
      std::memcpy(ppu.live.sprites, state.ram + page, sizeof ppu.live.sprites);
    } else {
      for (int i = 0; i < 256; ++i) ppu.write_sprite_byte(peek(page | i));
    }
    return kDmaCycles + ((cycle + 1) & 1);
  } else if (address == kPad1) {
    state.pad.strobe = value & 1;
    state.pad.shift = state.pad.buttons;
  } else if (sound_log && address <= kPad2) {
    sound_log->add(cycle, address, value);
  }
  return 0;
}

}  // namespace nes
