// What translator.cpp asks of a host processor. x86.hpp and aarch64.hpp each define these:
//
// Registers
//   kA, kX, kY, kSp, kCarry, kOverflow, kResult, kLeft   the fields of Registers
//   kRam, kProgram          pointers, which arrive as the code's first two arguments
//   kEntries, kContext      pointers to the code for each address, and to Context
//   kAddress, kThird, kFourth   scratch; the last two also pass a function's arguments
//   kReturned               a function's result
//   kCalleeSaved, kCallerSaved   what to push on the way in, and around a call
//
// Assembler, whose arithmetic is on 32 bits unless its name says otherwise
//   copy, copy_pointer, set, add, add_constant, add_to_byte (which wraps), shift_right
//   load_pointer            whose index counts in pointers
//   load_byte, load_word, load_field, and their stores; the loads zero-extend
//   combine, add_with_carry, subtract_with_borrow, compare, test_bits, shift
//                           the 6502's own operations, with their carry and overflow
//   test_byte, test_sign, test_against, test_pointer     these decide the Condition of the next
//   jump charge, set_charge      subtract cycles from kLeft, which decides IfNoneLeft; say how many
//   refund_if_below, refund_unless_wrapped   give kLeft a cycle back
//   jump, aim               jump returns a handle, with which its target is given later
//   jump_through_table, call, call_function, ret, push, pop
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace host {

enum Reg : int { kNone = -1 };
enum Logic { And, Or, Xor };
enum Shift { ShiftLeft, RotateLeft, ShiftRight, RotateRight };

// The memory at base + index + offset or, with no base, the number `offset` itself.
struct Operand {
  Reg base, index;
  int offset;

  bool is_constant() const { return base == kNone; }
};

class Code {
 public:
  const std::vector<uint8_t>& bytes() const { return bytes_; }
  int here() const { return bytes_.size(); }

 protected:
  void byte(int value) { bytes_.push_back(value); }
  void dword(uint32_t value) {
    for (int shift = 0; shift < 32; shift += 8) byte(value >> shift);
  }

  template <class T>
  T read(int place) const {
    T value;
    std::memcpy(&value, &bytes_[place], sizeof value);
    return value;
  }
  template <class T>
  void patch(int place, T value) {
    std::memcpy(&bytes_[place], &value, sizeof value);
  }

 private:
  std::vector<uint8_t> bytes_;
};

}  // namespace host
