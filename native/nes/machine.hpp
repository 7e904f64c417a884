// One console. All that changes is in State, which has no pointers: a snapshot is a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "nes/apu.hpp"
#include "nes/board.hpp"
#include "nes/pages.hpp"
#include "nes/ppu.hpp"
#include "nes/sound_log.hpp"

namespace nes {

constexpr int kRamSize = 0x800;
constexpr int kRamEnd = 0x2000;  // up to here, addresses are mirrors of RAM
constexpr int kPpuStatus = 0x2002, kSpriteDma = 0x4014, kPad1 = 0x4016, kPad2 = 0x4017;
// Under nes-py's timing, a game pak may have read-only data from here up to its program.
constexpr int kExpansionStart = 0x5000, kExpansionSize = kProgramStart - kExpansionStart;
// nes-py's frame. It is a little longer than the PPU's, so its end drifts down the screen.
constexpr int kCyclesPerFrame = 29781;

namespace flag {
enum Flag : unsigned {
  kCarry = 0x01,
  kZero = 0x02,
  kNoInterrupts = 0x04,
  kDecimal = 0x08,
  kBreak = 0x10,
  kAlwaysSet = 0x20,
  kOverflow = 0x40,
  kNegative = 0x80,
};
}

enum Vector { kNmiVector = 0xfffa, kResetVector = 0xfffc, kIrqVector = 0xfffe };

struct Cpu {
  int64_t cycle;  // when the next instruction starts
  uint16_t pc;
  uint8_t a, x, y, sp, flags;
  uint8_t jammed;  // it met an opcode that halts a 6502, at pc
};

struct Pad {
  uint8_t buttons;
  uint8_t shift;
  uint8_t strobe;
  uint8_t unused[5];
};

// What lingers for a moment in a real console.
struct Latches {
  int64_t nmi_enabled_cycle;  // the last write that turned the NMI on
  // CLI, SEI and PLP act on IRQs an instruction late: when the last of them ended, and the flag
  // that it found.
  int64_t mask_cycle;
  uint8_t old_mask;
  uint8_t ppu_bus;  // the last byte to or from the PPU, which reads of nothing give back
  uint8_t unused[6];
};

struct State {
  uint8_t ram[kRamSize];
  Cpu cpu;
  Pad pad;
  int64_t frames;
  Ppu ppu;
  Point tracked;  // where a Batch that tracks last saw its marks
  // Under nes-py's timing the rest never changes, and a snapshot leaves it out.
  Latches latches;
  Apu apu;
  Board board;
};

constexpr int kWorkRamOffset = offsetof(State, board) + offsetof(Board, work_ram);

// No padding, so equal states are equal bytes.
static_assert(std::has_unique_object_representations_v<State>);

class Translation;

struct Machine {
  const Cartridge& cartridge;
  const Translation* translation;  // may be null
  State& state;
  bool skip_idle = true;
  const uint8_t* expansion = nullptr;  // kExpansionSize bytes, if there are any
  SoundLog* sound_log = nullptr;       // if something listens

  // The CPU runs unwatched up to the next interrupt. An access that may bring one forward sets
  // this, and the run then ends with that instruction.
  bool replan = false;
  bool irq_is_masked = false;  // one is raised, so to clear the CPU's flag must end the run too
  Pages pages{};

  // machine.cpp
  void power_on();
  void run_frame(uint8_t buttons);

  // cpu.cpp
  void run_cpu(int64_t until);  // runs every instruction that starts before cycle `until`
  void interrupt(Vector vector);

  // bus.cpp: every access but those to RAM and reads of the program, in the cycle that it happens.
  uint8_t read_io(int address, int64_t cycle);
  int write_io(int address, uint8_t value, int64_t cycle);  // returns the cycles the CPU stalls
  bool write_mapper(int address, uint8_t value, int64_t cycle);  // returns as Board::write does

  const uint8_t* in_program(unsigned address) const {
    const int bank = state.board.banks.program[address / kProgramBank % 4];
    return cartridge.program_bank(bank) + address % kProgramBank;
  }
  // RAM or cartridge, with no side effect; 0 elsewhere.
  uint8_t peek(int address) const {
    address &= 0xffff;
    if (address >= kProgramStart) return *in_program(address);
    if (address < kRamEnd) return state.ram[address % kRamSize];
    return address >= kWorkRamStart ? state.board.work_ram[address - kWorkRamStart] : 0;
  }
  int peek_word(int address) const { return peek(address) | peek(address + 1) << 8; }

  VideoBus video_bus() const { return {cartridge, state.board}; }
  void catch_up_ppu(int64_t cycle) { state.ppu.catch_up(video_bus(), cycle * kDotsPerCycle); }
};

}  // namespace nes
