// One console. All that changes is in State, which has no pointers: a snapshot is a copy.
#pragma once

#include <cstdint>
#include <type_traits>

#include "nes/cartridge.hpp"
#include "nes/ppu.hpp"
#include "nes/sound_log.hpp"

namespace nes {

constexpr int kRamSize = 0x800;
constexpr int kRamEnd = 0x2000;  // up to here, addresses are mirrors of RAM
constexpr int kPpuStatus = 0x2002, kSpriteDma = 0x4014;
// A game pak may have read-only data from here up to its program.
constexpr int kExpansionStart = 0x5000, kExpansionSize = Cartridge::kProgramStart - kExpansionStart;
constexpr int kDotsPerCycle = 3;
// nes-py's frame. It is a little longer than the PPU's, so its end drifts down the screen.
constexpr int kCyclesPerFrame = 29781;

struct Cpu {
  int64_t cycle;  // when the next instruction starts
  uint16_t pc;
  uint8_t a, x, y, sp, flags;
  uint8_t jammed;  // it met an opcode that is not official, at pc
};

struct Pad {
  uint8_t buttons;
  uint8_t shift;
  uint8_t strobe;
  uint8_t unused[5];
};

struct State {
  uint8_t ram[kRamSize];
  Cpu cpu;
  Pad pad;
  int64_t frames;
  Ppu ppu;
  Point tracked;  // where a Batch that tracks last saw its marks
};

// No padding, so equal states are equal bytes.
static_assert(std::has_unique_object_representations_v<State>);

struct Options {
  bool skip_idle = true;
  // nes-py charges one cycle more than a 6502 when a branch or an indexed read-modify-write
  // crosses a page. Doing the same keeps the two in step even on frames that lag.
  bool nes_py_timing = true;
};

class Translation;

struct Machine {
  const Cartridge& cartridge;
  const Translation* translation;  // may be null
  Options options;
  State& state;
  const uint8_t* expansion = nullptr;  // kExpansionSize bytes, if there are any
  SoundLog* sound_log = nullptr;       // if something listens

  void power_on();
  void run_frame(uint8_t buttons);

  // cpu.cpp
  void run_cpu(int64_t until);  // runs every instruction that starts before cycle `until`
  void take_nmi();

  // bus.cpp: everything that is neither RAM nor the cartridge, as seen at a cycle.
  uint8_t read_io(int address, int64_t cycle);
  int write_io(int address, uint8_t value, int64_t cycle);  // returns the cycles the CPU stalls

  // RAM or cartridge; 0 elsewhere.
  uint8_t peek(int address) const {
    address &= 0xffff;
    if (address < kRamEnd) return state.ram[address % kRamSize];
    if (address < Cartridge::kProgramStart) return 0;
    return cartridge.program[address - Cartridge::kProgramStart];
  }
  int peek_word(int address) const { return peek(address) | peek(address + 1) << 8; }
};

}  // namespace nes
