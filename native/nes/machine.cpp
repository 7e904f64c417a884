#include "nes/machine.hpp"

#include <algorithm>
#include <cstring>

namespace nes {
namespace {

// nes-py's frame is so many cycles, and its only interrupt is the NMI, which it takes at once.
int64_t run_nes_py_frame(Machine& machine) {
  Ppu& ppu = machine.state.ppu;
  const int64_t end = machine.state.frames * kCyclesPerFrame;
  if (machine.sound_log) machine.sound_log->frame_start = end - kCyclesPerFrame;
  for (int64_t vblank; (vblank = ppu.earliest_vblank() / kDotsPerCycle) < end;) {
    machine.run_cpu(vblank);
    machine.catch_up_ppu(vblank + 1);
    if (ppu.nmi_pending) machine.interrupt(kNmiVector);
    ppu.nmi_pending = 0;
  }
  machine.run_cpu(end);
  machine.catch_up_ppu(end);
  return end;
}

// A 6502 looks for interrupts before an instruction's last cycle. These give the first cycle at
// which it would begin to take one that was raised in a cycle, or at a dot.
int64_t noticed(int64_t cycle) { return cycle == kNever ? kNever : cycle + 2; }
int64_t noticed_dot(int64_t dot) { return dot == kNever ? kNever : noticed(dot / kDotsPerCycle); }

int64_t nmi_due(const State& state) {
  const Ppu& ppu = state.ppu;
  if (!ppu.nmi_pending) return kNever;
  const int64_t enabled = noticed(state.latches.nmi_enabled_cycle);
  return ppu.in_vblank() ? std::max(enabled, noticed_dot(ppu.vblank_began() - 1)) : enabled;
}

int64_t irq_due(const State& state) {
  return std::min(noticed(std::min(state.apu.irq_cycle, state.apu.dmc.irq_cycle)),
                  noticed_dot(state.board.mmc3.irq_dot));
}

bool masks_irq(const State& state) {
  const bool just_changed = state.latches.mask_cycle == state.cpu.cycle;
  return just_changed ? state.latches.old_mask : state.cpu.flags & flag::kNoInterrupts;
}

// The first cycle at which anything may take the CPU from its program.
int64_t next_disturbance(const Machine& machine) {
  const State& state = machine.state;
  const Mmc3& mmc3 = state.board.mmc3;
  const int64_t line = mmc3.awaits_irq() ? state.ppu.earliest_clock(mmc3.clocks_to_zero()) : kNever;
  return std::min({nmi_due(state), noticed_dot(state.ppu.earliest_vblank() - 1),
                   machine.irq_is_masked ? kNever : irq_due(state), noticed_dot(line),
                   noticed(state.apu.next_frame_irq()), state.apu.dmc.next_fetch()});
}

void fetch_sample(Machine& machine) {
  constexpr int kStolenCycles = 4;
  int64_t& cycle = machine.state.cpu.cycle;
  const uint8_t byte = machine.peek(machine.state.apu.dmc.fetch(cycle));
  if (machine.sound_log) machine.sound_log->add(cycle, SoundEvent::kSampleFetch, byte);
  if (machine.state.latches.mask_cycle == cycle) machine.state.latches.mask_cycle += kStolenCycles;
  cycle += kStolenCycles;
}

// A real frame ends as the picture does, a line before vblank.
int64_t run_real_frame(Machine& machine) {
  State& state = machine.state;
  const int64_t& now = state.cpu.cycle;
  const int64_t end = state.ppu.next_picture_end() / kDotsPerCycle + 1;
  if (machine.sound_log) machine.sound_log->frame_start = now;
  while (now < end && !state.cpu.jammed) {
    machine.catch_up_ppu(now);
    state.apu.catch_up(now);
    const bool irq = irq_due(state) <= now;
    if (state.apu.dmc.next_fetch() <= now) {
      fetch_sample(machine);
    } else if (nmi_due(state) <= now) {
      state.ppu.nmi_pending = 0;
      machine.interrupt(kNmiVector);
    } else if (irq && !masks_irq(state)) {
      machine.interrupt(kIrqVector);
    } else {
      machine.irq_is_masked = irq && (state.cpu.flags & flag::kNoInterrupts);
      machine.run_cpu(std::clamp(next_disturbance(machine), now + 1, end));
    }
  }
  machine.catch_up_ppu(end);
  state.apu.catch_up(now);
  return now;
}

}  // namespace

void Machine::power_on() {
  std::memset(&state, 0, sizeof state);
  state.board.power_on(cartridge);
  state.ppu.power_on(cartridge.nes_py_timing);
  state.apu.power_on();
  state.latches.mask_cycle = -1;
  state.cpu.pc = peek_word(kResetVector);
  state.cpu.sp = 0xfd;
  state.cpu.flags = flag::kAlwaysSet | flag::kNoInterrupts;
}

void Machine::run_frame(uint8_t buttons) {
  state.pad.buttons = buttons;
  ++state.frames;
  const int64_t end = cartridge.nes_py_timing ? run_nes_py_frame(*this) : run_real_frame(*this);
  if (sound_log) sound_log->add(end, SoundEvent::kFrameEnd, 0);
}

}  // namespace nes
