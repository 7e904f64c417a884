// What the interpreter and the translator both know of the 6502.
#pragma once

#include <cstdint>

namespace nes {

constexpr int kStack = 0x100;

enum Mode {
  Implied,
  Accumulator,
  Immediate,
  Relative,
  ZeroPage,
  ZeroPageX,
  ZeroPageY,
  IndirectX,
  IndirectY,
  Absolute,
  AbsoluteX,
  AbsoluteY,
  Indirect,
};

enum Access { Read, Write, Modify };

constexpr int length(Mode mode) { return mode <= Accumulator ? 1 : mode < Absolute ? 2 : 3; }

// The registers in the form that is quickest to work on.
struct Registers {
  int left;  // cycles from the start of the current instruction to the end of this run
  unsigned pc, a, x, y, sp;
  unsigned carry, overflow;  // 0 or 1
  unsigned result;           // Z is set if its low byte is 0; N if it has either of kSignBits
};

constexpr unsigned kSignBits = 0x8080;

}  // namespace nes
