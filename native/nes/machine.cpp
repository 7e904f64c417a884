#include "nes/machine.hpp"

#include <algorithm>
#include <cstring>

namespace nes {

constexpr int kResetVector = 0xfffc;

void Machine::power_on() {
  std::memset(&state, 0, sizeof state);
  state.cpu.pc = peek_word(kResetVector);
  state.cpu.sp = 0xfd;
  state.cpu.flags = 0x24;
  state.ppu.power_on();
}

void Machine::run_frame(uint8_t buttons) {
  state.pad.buttons = buttons;
  Ppu& ppu = state.ppu;
  const int64_t end = ++state.frames * kCyclesPerFrame;
  if (sound_log) sound_log->frame_start = end - kCyclesPerFrame;
  for (int64_t vblank; (vblank = ppu.earliest_vblank() / kDotsPerCycle) < end;) {
    run_cpu(vblank);
    ppu.catch_up(cartridge, (vblank + 1) * kDotsPerCycle);
    if (ppu.nmi_pending) take_nmi();
    ppu.nmi_pending = 0;
  }
  run_cpu(end);
  ppu.catch_up(cartridge, end * kDotsPerCycle);
  if (sound_log) sound_log->add(end, SoundEvent::kFrameEnd, 0);
}

}  // namespace nes
