// The CPU's address space beyond RAM. There is no second pad.
//
// nes-py has only the PPU's plain registers, the sprite DMA and the pad. A real console adds the
// sound chip, the cartridge's board, and what happens when an access races with vblank.
// The longer paths are never inlined, so that the common accesses need save few registers.
#include <cstring>

#include "nes/machine.hpp"

namespace nes {
namespace {

constexpr int kDmaCycles = 513;
constexpr uint8_t kPadsOpenBus = 0x40;

// The dot that an access in this cycle comes just before.
int64_t dot_after(int64_t cycle) { return (cycle + 1) * kDotsPerCycle; }

// An NMI that is withdrawn within two dots goes unnoticed.
void withdraw_nmi(Ppu& ppu, int64_t cycle) {
  if (ppu.in_vblank() && dot_after(cycle) - ppu.vblank_began() <= 2) ppu.nmi_pending = 0;
}

// While the PPU is not drawing, its address register is what the MMC3 sees.
void watch_a12(Machine& machine, int old_address, int64_t cycle) {
  const Ppu& ppu = machine.state.ppu;
  if (machine.cartridge.mapper != kMmc3 || !(ppu.address & ~old_address & kA12)) return;
  if (ppu.is_drawing()) return;
  Mmc3& mmc3 = machine.state.board.mmc3;
  machine.replan |= mmc3.awaits_irq();
  mmc3.clock(cycle * kDotsPerCycle);
}

[[gnu::noinline]] uint8_t read_real_ppu(Machine& machine, int reg, int64_t cycle) {
  Ppu& ppu = machine.state.ppu;
  uint8_t& bus = machine.state.latches.ppu_bus;
  const int old_address = ppu.address;
  const uint8_t value = ppu.read(machine.video_bus(), reg);
  if (reg == Ppu::kStatus) {
    if (ppu.event == Ppu::kBeginVblank && ppu.event_dot == dot_after(cycle)) {
      ppu.catch_up(machine.video_bus(), ppu.event_dot + 1);  // a dot early, it loses the flag too
      ppu.status &= ~Ppu::kVblank;
    }
    withdraw_nmi(ppu, cycle);
    bus = value | (bus & 0x1f);
  } else if (reg == Ppu::kSpriteData || reg == Ppu::kData) {
    watch_a12(machine, old_address, cycle);
    bus = value;
  }
  return bus;
}

[[gnu::noinline]] void write_real_ppu(Machine& machine, int reg, uint8_t value, int64_t cycle) {
  Ppu& ppu = machine.state.ppu;
  machine.state.latches.ppu_bus = value;
  if (reg == Ppu::kControl && !(value & kNmiEnabled)) withdraw_nmi(ppu, cycle);
  if (reg == Ppu::kControl && (value & ~ppu.control & kNmiEnabled) && (ppu.status & Ppu::kVblank) &&
      ppu.event_dot > dot_after(cycle)) {
    ppu.nmi_pending = machine.replan = true;
    machine.state.latches.nmi_enabled_cycle = cycle;
  }
  const int old_address = ppu.address;
  ppu.write(machine.video_bus(), reg, value);
  if (reg <= Ppu::kMask) ppu.note_switches(dot_after(cycle));
  watch_a12(machine, old_address, cycle);
}

[[gnu::noinline]] void write_apu(Machine& machine, int address, uint8_t value, int64_t cycle) {
  if (machine.sound_log) machine.sound_log->add(cycle, address, value);
  if (machine.cartridge.nes_py_timing) return;
  machine.replan |= machine.state.apu.write(address, value, cycle);
}

[[gnu::noinline]] int copy_sprites(Machine& machine, int page, int64_t cycle) {
  Ppu& ppu = machine.state.ppu;
  machine.catch_up_ppu(cycle + 1);
  if (page < kRamSize && ppu.sprite_address == 0) {
    std::memcpy(ppu.live.sprites, machine.state.ram + page, sizeof ppu.live.sprites);
  } else {
    for (int i = 0; i < 256; ++i) ppu.write_sprite_byte(machine.peek(page | i));
  }
  return kDmaCycles + ((cycle + 1) & 1);
}

}  // namespace

uint8_t Machine::read_io(int address, int64_t cycle) {
  const bool real = !cartridge.nes_py_timing;
  if (address == kPad1) {
    Pad& pad = state.pad;
    const uint8_t bits = pad.strobe ? pad.buttons : pad.shift;
    pad.shift = bits >> 1 | real << 7;
    return kPadsOpenBus | (bits & 1);
  }
  if (address == kPad2) return kPadsOpenBus;
  if (address < kApuStart) {
    catch_up_ppu(cycle + 1);
    return real ? read_real_ppu(*this, address & 7, cycle)
                : state.ppu.read(video_bus(), address & 7);
  }
  if (!real)
    return expansion && address >= kExpansionStart ? expansion[address - kExpansionStart] : 0;
  if (address >= kWorkRamStart) return state.board.work_ram[address - kWorkRamStart];
  if (address != kApuStatus)
    return address >> 8;  // nothing answers, so the bus keeps its last byte
  replan = true;
  return state.apu.read_status(cycle);
}

int Machine::write_io(int address, uint8_t value, int64_t cycle) {
  const bool real = !cartridge.nes_py_timing;
  if (address < kApuStart) {
    catch_up_ppu(cycle + 1);
    real ? write_real_ppu(*this, address & 7, value, cycle)
         : state.ppu.write(video_bus(), address & 7, value);
  } else if (address == kSpriteDma) {
    return copy_sprites(*this, value << 8, cycle);
  } else if (address == kPad1) {
    state.pad.strobe = value & 1;
    state.pad.shift = state.pad.buttons;
  } else if (address <= kFrameCounter) {
    if (real || sound_log) write_apu(*this, address, value, cycle);
  } else if (real && address >= kProgramStart) {
    write_mapper(address, value, cycle);
  } else if (real && address >= kWorkRamStart) {
    state.board.work_ram[address - kWorkRamStart] = value;
  }
  return 0;
}

[[gnu::noinline]] bool Machine::write_mapper(int address, uint8_t value, int64_t cycle) {
  Board& board = state.board;
  if (cartridge.bus_conflicts) value &= peek(address);
  const bool to_counter = cartridge.mapper == kMmc3 && address >= Mmc3::kLatch;
  if (to_counter) catch_up_ppu(cycle + 1);
  VideoBanks video = board.banks.video;
  const bool switched = board.write(cartridge, address, value);
  replan |= to_counter && board.mmc3.irq_enabled;
  if (switched && std::memcmp(&video, &board.banks.video, sizeof video)) {
    std::swap(video, board.banks.video);  // the lines so far are drawn with the old banks
    catch_up_ppu(cycle + 1);
    board.banks.video = video;
    state.ppu.note_banks(board, dot_after(cycle));
  }
  return switched;
}

}  // namespace nes
