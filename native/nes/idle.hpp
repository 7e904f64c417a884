// Loops in which a game only waits, whose turns can be skipped.
#pragma once

#include <cstdint>

#include "nes/machine.hpp"

namespace nes {

// A read of RAM or of the PPU's status, perhaps an AND or a CMP with a constant, and a branch back.
struct Poll {
  static constexpr int kLongest = 7;  // bytes
  static constexpr int kSlowest = 9;  // cycles
  static constexpr uint8_t kAnd = 0x29, kCmp = 0xc9;

  int period = 0;  // the cycles of a turn, or 0 if this is no such loop
  uint8_t test = 0, constant = 0, branch = 0;

  // The loop at `address`, given its bytes. It must lie within one page.
  static Poll at(const uint8_t* code, int address) {
    constexpr uint8_t kAbsolute = 0x08, kLda = 0xa5, kLdx = 0xa6, kLdy = 0xa4, kBit = 0x24;
    constexpr uint8_t kCmpMemory = 0xc5;
    const int read = code[0] & ~kAbsolute;
    if (read != kLda && read != kLdx && read != kLdy && read != kBit && read != kCmpMemory)
      return {};
    if ((address & 0xff) + kLongest > 0xff) return {};
    const bool absolute = code[0] & kAbsolute;
    const int operand = code[1] | code[2] << 8;
    if (absolute && operand >= kRamSize && operand != kPpuStatus) return {};

    Poll poll{6 + absolute};
    int size = 2 + absolute;
    if (read == kLda && (code[size] == kAnd || code[size] == kCmp)) {
      poll.test = code[size], poll.constant = code[size + 1];
      poll.period += 2, size += 2;
    }
    poll.branch = code[size];
    return (poll.branch & 0x1f) == 0x10 && int8_t(code[size + 1]) == -size - 2 ? poll : Poll{};
  }

  // Whether it goes round again, given the registers after its read.
  bool repeats(unsigned a, unsigned flags) const {
    using namespace flag;
    if (test) {
      const uint8_t result = test == kAnd ? a & constant : a - constant;
      const unsigned carry = test == kAnd ? flags & kCarry : a >= constant;
      flags = (flags & kOverflow) | (result & kNegative) | (result ? 0u : kZero) | carry;
    }
    constexpr unsigned kTested[] = {kNegative, kOverflow, kCarry, kZero};
    return bool(flags & kTested[branch >> 6]) == bool(branch & 0x20);
  }
};

}  // namespace nes
