// The operations of host.hpp, in AArch64. x18 is left alone, since macOS and Windows reserve it.
#pragma once

#include <cstdlib>

#include "nes/host.hpp"

namespace host::aarch64 {

constexpr Reg kA{19}, kX{20}, kY{21}, kSp{22}, kCarry{23}, kOverflow{24}, kResult{25}, kLeft{26};
constexpr Reg kRam{0}, kProgram{1}, kEntries{27}, kContext{28};
constexpr Reg kAddress{4}, kThird{2}, kFourth{3}, kReturned{0};
constexpr Reg kLink{30};
constexpr Reg kCalleeSaved[] = {kA,      kX,    kY,       kSp,      kCarry, kOverflow,
                                kResult, kLeft, kEntries, kContext, kLink};
constexpr Reg kCallerSaved[] = {kRam, kProgram, kLink};

enum Condition { IfZero, IfNotZero, IfNotBelow, IfBelow, IfNoneLeft = 13, Always };

class Assembler : public Code {
 public:
  void copy(Reg to, Reg from) { emit(kOrr, to, kZero, from); }
  void copy_pointer(Reg to, Reg from) { emit(kOrr | kWide, to, kZero, from); }
  void set(Reg to, uint64_t value) {
    emit_constant(kMovz, to, value & 0xffff);
    for (int part = 1; value >>= 16; ++part) emit_constant(kMovk | part << 21, to, value & 0xffff);
  }
  void add(Reg to, Reg from) { emit(kAdd, to, to, from); }
  void add_constant(Reg to, Reg from, int value, uint32_t width = 0) {
    const uint32_t op = width | (value < 0 ? kSubConstant : kAddConstant);
    const int high = std::abs(value) >> 12, low = std::abs(value) & 0xfff;
    if (high) emit_small(op | kTimes4096, to, from, high);
    if (low || !high) emit_small(op, to, high ? to : from, low);
  }
  void add_to_byte(Reg to, Reg from, int value) {
    add_constant(to, from, value), bits(to, to, 0, 8);
  }
  void shift_right(Reg to, Reg from, int count) { bits(to, from, count, 32 - count); }

  void load_pointer(Reg to, Operand from) {
    access(from.index == kNone ? kLoad : kLoad | kScaled, 3, to, from);
  }
  void load_byte(Reg to, Operand from) {
    from.is_constant() ? set(to, from.offset) : access(kLoad, 0, to, from);
  }
  void load_word(Reg to, Operand from) { access(kLoad, 1, to, from); }
  void load_field(Reg to, Operand from) { access(kLoad, 2, to, from); }
  void store_byte(Operand to, Reg from) { access(kStore, 0, from, to); }
  void store_word(Operand to, Reg from) { access(kStore, 1, from, to); }
  void store_field(Operand to, Reg from) { access(kStore, 2, from, to); }

  void combine(Logic op, Operand value) {
    load_byte(kValue, value), emit(op == And ? kAnd : op == Or ? kOrr : kEor, kA, kA, kValue);
  }
  void add_with_carry(Operand value) { load_byte(kValue, value), add_value(); }
  void subtract_with_borrow(Operand value) {
    load_byte(kValue, value), emit_small(kEorConstant, kValue, kValue, kLowByte), add_value();
  }
  void compare(Reg reg, Operand value) {
    load_byte(kValue, value), emit(kSub | kSetsFlags, kResult, reg, kValue);
    count_if(IfNotBelow, kCarry, kZero), bits(kResult, kResult, 0, 8);
  }
  void test_bits(Operand value) {
    load_byte(kValue, value), bits(kOverflow, kValue, 6, 1);
    emit(kAnd, kResult, kA, kValue), emit(kOrr | shifted_by(8), kResult, kResult, kValue);
  }
  // Nine bits are laid side by side: the byte, and the one that comes in.
  void shift(Shift op, Reg reg) {
    const Reg bit_in = op == RotateLeft || op == RotateRight ? kCarry : kZero;
    if (op == ShiftLeft || op == RotateLeft) {
      emit(kOrr | shifted_by(1), reg, bit_in, reg), bits(kCarry, reg, 8, 1), bits(reg, reg, 0, 8);
    } else {
      emit(kOrr | shifted_by(8), reg, reg, bit_in), bits(kCarry, reg, 0, 1), bits(reg, reg, 1, 8);
    }
  }

  void test_byte(Reg reg) { emit_small(kTest, kZero, reg, kLowByte); }
  void test_sign(Reg reg) { emit_small(kTest, kZero, reg, kTopOfEachByte); }
  void test_pointer(Reg reg) { emit_small(kSubConstant | kSetsFlags | kWide, kZero, reg, 0); }
  void test_against(Reg reg, int value) {  // which is below 4096, or else a multiple of it
    const uint32_t op = kSubConstant | kSetsFlags;
    value >> 12 ? emit_small(op | kTimes4096, kZero, reg, value >> 12)
                : emit_small(op, kZero, reg, value);
  }

  int charge() { return dword(0), here() - 4; }
  void set_charge(int charge, int cycles) {
    const uint32_t op = (cycles < 0 ? kAddConstant : kSubConstant) | kSetsFlags;
    patch<uint32_t>(charge, op | std::abs(cycles) << 10 | kLeft << 5 | kLeft);
  }
  void refund_if_below(Reg reg, int value) {
    test_against(reg, value), count_if(IfBelow, kLeft, kLeft);
  }
  void refund_unless_wrapped(Reg sum, Reg index) {
    bits(kValue, sum, 0, 8), emit(kSub | kSetsFlags, kZero, kValue, index);
    count_if(IfNotBelow, kLeft, kLeft);
  }

  // A conditional jump reaches only 1 MB, and the code is larger. So each is given a spare slot
  // nearby, where `aim` puts a plain jump if the target turns out to be too far.
  int jump(Condition condition) {
    if (condition == Always) return dword(kJump), here() - 4;
    if (slot_ == slots_end_) reserve_slots();
    dword(kJumpIf | distance(here(), slot_, 19) << 5 | condition);
    slot_ += 4;
    return here() - 4;
  }
  void aim(int jump, int target) {
    const auto word = read<uint32_t>(jump);
    if (word == kJump) return patch<uint32_t>(jump, kJump | distance(jump, target, 26));
    if (std::abs(target - jump) < 1 << 20) {
      return patch<uint32_t>(jump, kJumpIf | distance(jump, target, 19) << 5 | (word & 15));
    }
    const int to_slot = int32_t(word << 8) >> 13;
    aim(jump + 4 * to_slot, target);
  }
  void jump_through_table(Reg table, Reg index) {
    emit(kLoad | 3u << 30 | kByRegister | kScaled, kPointer, table, index);
    dword(kJumpToRegister | kPointer << 5);
  }
  void call(int target) { dword(kCall | distance(here(), target, 26)); }
  void call_function(uint64_t address) {
    set(kPointer, address), dword(kCallRegister | kPointer << 5);
  }
  void ret() { dword(kReturn); }
  void push(Reg reg) { dword(kPush | reg); }  // in 16 bytes, to keep the stack aligned
  void pop(Reg reg) { dword(kPop | reg); }

 private:
  static constexpr Reg kValue{9}, kPointer{10}, kSum{11}, kZero{31};
  // So few that the last to be given out is still in reach: a block is under 2 KB.
  static constexpr int kSlots = 256;

  // Encodings, with their operands' fields at 0.
  static constexpr uint32_t kAdd = 0x0b000000, kSub = 0x4b000000;
  static constexpr uint32_t kAnd = 0x0a000000, kOrr = 0x2a000000, kEor = 0x4a000000;
  static constexpr uint32_t kAddConstant = 0x11000000, kSubConstant = 0x51000000;
  static constexpr uint32_t kEorConstant = 0x52000000, kTest = 0x72000000;
  static constexpr uint32_t kMovz = 0x52800000, kMovk = 0xf2800000;
  static constexpr uint32_t kUbfm = 0x53000000, kCsinc = 0x1a800400;
  static constexpr uint32_t kStore = 0x38000000, kLoad = 0x38400000;
  static constexpr uint32_t kPush = 0xf81f0fe0, kPop = 0xf84107e0;
  static constexpr uint32_t kJump = 0x14000000, kJumpIf = 0x54000000, kJumpToRegister = 0xd61f0000;
  static constexpr uint32_t kCall = 0x94000000, kCallRegister = 0xd63f0000, kReturn = 0xd65f03c0;
  // Their options, and the codes of two masks.
  static constexpr uint32_t kWide = 1u << 31, kSetsFlags = 1 << 29, kTimes4096 = 1 << 22;
  static constexpr uint32_t kByOffset = 1 << 24, kByRegister = 0x206800, kScaled = 1 << 12;
  static constexpr int kLowByte = 0x007, kTopOfEachByte = 0x070;  // the last covers kSignBits

  static uint32_t shifted_by(int bits) { return bits << 10; }  // the second operand, to the left
  static uint32_t distance(int from, int to, int bits) {
    return (to - from) / 4 & ((1 << bits) - 1);
  }

  void emit(uint32_t op, Reg to, Reg first, Reg second) {
    dword(op | second << 16 | first << 5 | to);
  }
  void emit_small(uint32_t op, Reg to, Reg from, int value) {
    dword(op | value << 10 | from << 5 | to);
  }
  void emit_constant(uint32_t op, Reg to, int value) { dword(op | value << 5 | to); }

  void bits(Reg to, Reg from, int lowest, int count) {
    emit_small(kUbfm, to, from, lowest << 6 | (lowest + count - 1));
  }
  // to = from + 1 if the condition holds, and otherwise from.
  void count_if(Condition condition, Reg to, Reg from) {
    emit(kCsinc | (condition ^ 1) << 12, to, from, from);
  }

  void add_value() {
    emit(kAdd, kSum, kA, kValue), add(kSum, kCarry);
    emit(kEor, kA, kA, kSum), emit(kEor, kValue, kValue, kSum), emit(kAnd, kValue, kValue, kA);
    bits(kOverflow, kValue, 7, 1), bits(kCarry, kSum, 8, 1), bits(kA, kSum, 0, 8);
  }

  // Of 2 ** `size` bytes. An instruction has room for an index or for a small, aligned offset.
  void access(uint32_t op, uint32_t size, Reg reg, Operand memory) {
    auto [base, index, offset] = memory;
    op |= size << 30;
    const int small = index == kNone ? offset & 0xfff & -(1 << size) : 0;
    if (offset != small) add_constant(kPointer, base, offset - small, kWide), base = kPointer;
    index == kNone ? emit_small(op | kByOffset, reg, base, small >> size)
                   : emit(op | kByRegister, reg, base, index);
  }

  void reserve_slots() {
    const int over = jump(Always);
    slot_ = here();
    for (int i = 0; i < kSlots; ++i) jump(Always);
    slots_end_ = here();
    aim(over, here());
  }

  int slot_ = 0, slots_end_ = 0;
};

}  // namespace host::aarch64
