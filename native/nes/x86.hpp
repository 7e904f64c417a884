// The operations of host.hpp, in x86-64. Calls follow System V's convention, on Windows too.
#pragma once

#include "nes/host.hpp"
#include "nes/opcodes.hpp"

namespace host::x86 {

constexpr Reg rax{0}, rcx{1}, rdx{2}, rbx{3}, rsp{4}, rbp{5}, rsi{6}, rdi{7};
constexpr Reg r8{8}, r9{9}, r10{10}, r11{11}, r12{12}, r13{13}, r14{14}, r15{15};

constexpr Reg kA = r8, kX = r9, kY = r10, kSp = r11, kCarry = r12, kOverflow = r13;
constexpr Reg kResult = rbx, kLeft = rbp;
constexpr Reg kRam = rdi, kProgram = rsi, kEntries = r14, kContext = r15;
constexpr Reg kAddress = rax, kThird = rdx, kFourth = rcx, kReturned = rax;
// Twelve pushes and two return addresses leave the stack aligned for a call.
constexpr Reg kCalleeSaved[] = {rbx, rbp, r12, r13, r14, r15};
constexpr Reg kCallerSaved[] = {kRam, kProgram, kA, kX, kY, kSp};

enum Condition {
  IfOverflow,
  IfBelow = 2,  // the carry flag
  IfNotBelow,
  IfZero,
  IfNotZero,
  IfNoneLeft = 14,
  Always
};

class Assembler : public Code {
 public:
  void copy(Reg to, Reg from) { emit(0x8b, Long, to, from); }
  void copy_pointer(Reg to, Reg from) { emit(0x8b, Quad, to, from); }
  void set(Reg to, int value) { prefix(Long, 0, to), byte(0xb8 | (to & 7)), dword(value); }
  void add(Reg to, Reg from) { apply(Add, Long, to, from); }
  void add_constant(Reg to, Reg from, int value) {
    to == from ? apply_constant(Add, Long, to, value) : emit(0x8d, Long, to, {from, kNone, value});
  }
  void add_to_byte(Reg to, Reg from, int value) {
    if (to == from) return apply_constant(Add, Byte, to, value);
    add_constant(to, from, value), emit(0x0fb6, Byte, to, to);
  }
  void shift_right(Reg to, Reg from, int bits) {
    copy(to, from), emit(0xc1, Long, Shr, to), byte(bits);
  }

  void load_pointer(Reg to, Operand from) { emit(0x8b, Quad, to, from, kInPointers); }
  void load_byte(Reg to, Operand from) {
    from.is_constant() ? set(to, from.offset) : emit(0x0fb6, Byte, to, from);
  }
  void load_word(Reg to, Operand from) { emit(0x0fb7, Long, to, from); }
  void load_field(Reg to, Operand from) { emit(0x8b, Long, to, from); }
  void store_byte(Operand to, Reg from) { emit(0x88, Byte, from, to); }
  void store_word(Operand to, Reg from) { byte(0x66), store_field(to, from); }
  void store_field(Operand to, Reg from) { emit(0x89, Long, from, to); }

  void combine(Logic op, Operand value) {
    apply_byte(op == And ? BitAnd : op == Or ? BitOr : BitXor, kA, value);
  }
  void add_with_carry(Operand value) {
    shift_byte(Shr, kCarry), apply_byte(Adc, kA, value);
    set_if(IfBelow, kCarry), set_if(IfOverflow, kOverflow);
  }
  // x86 subtracts a borrow, which is the opposite of the 6502's carry.
  void subtract_with_borrow(Operand value) {
    apply_constant(Cmp, Byte, kCarry, 1), apply_byte(Sbb, kA, value);
    set_if(IfNotBelow, kCarry), set_if(IfOverflow, kOverflow);
  }
  void compare(Reg reg, Operand value) {
    copy(kResult, reg), apply_byte(Sub, kResult, value), set_if(IfNotBelow, kCarry);
  }
  void test_bits(Operand value) {
    load_byte(rcx, value), test(rcx, 0x40), set_if(IfNotZero, kOverflow);
    copy(kResult, rcx), emit(0xc1, Long, Shl, kResult), byte(8);
    apply(BitAnd, Long, rcx, kA), apply(BitOr, Long, kResult, rcx);
  }
  void shift(Shift op, Reg reg) {
    constexpr ShiftDigit kDigits[] = {Shl, Rcl, Shr, Rcr};
    if (op == RotateLeft || op == RotateRight) shift_byte(Shr, kCarry);
    shift_byte(kDigits[op], reg), set_if(IfBelow, kCarry);
  }

  void test_byte(Reg reg) { emit(0x84, Byte, reg, reg); }
  void test_sign(Reg reg) { test(reg, nes::kSignBits); }
  void test_pointer(Reg reg) { emit(0x85, Quad, reg, reg); }
  void test_against(Reg reg, int value) { apply_constant(Cmp, Long, reg, value); }

  int charge() { return apply_constant(Sub, Long, kLeft, 0), here() - 1; }
  void set_charge(int charge, int cycles) { patch<int8_t>(charge, cycles); }
  void refund_if_below(Reg reg, int value) {
    apply_constant(Cmp, Byte, reg, value), apply_constant(Adc, Long, kLeft, 0);
  }
  void refund_unless_wrapped(Reg sum, Reg index) {
    apply(Cmp, Byte, sum, index), apply_constant(Sbb, Long, kLeft, -1);
  }

  int jump(Condition condition) {
    condition == Always ? byte(0xe9) : (byte(0x0f), byte(0x80 | condition));
    return dword(0), here();
  }
  void aim(int jump, int target) { patch<int32_t>(jump - 4, target - jump); }
  void jump_through_table(Reg table, Reg index) {
    emit(0xff, Long, 4, {table, index, 0}, kInPointers);
  }
  void call(int target) { byte(0xe8), dword(target - (here() + 4)); }
  void call_function(uint64_t address) {  // through rax
    prefix(Quad, 0, rax), byte(0xb8), dword(address), dword(address >> 32);
    emit(0xff, Long, 2, rax);
  }
  void ret() { byte(0xc3); }
  void push(Reg reg) { prefix(Long, 0, reg), byte(0x50 | (reg & 7)); }
  void pop(Reg reg) { prefix(Long, 0, reg), byte(0x58 | (reg & 7)); }

 private:
  enum Size { Byte, Long, Quad };
  enum Arithmetic { Add, BitOr, Adc, Sbb, BitAnd, Sub, BitXor, Cmp };
  enum ShiftDigit { Rcl = 2, Rcr, Shl, Shr };
  static constexpr int kInPointers = 3 << 6;  // the scale of an index

  template <class Place>  // a Reg or an Operand
  void apply(Arithmetic op, Size size, Reg to, Place from) {
    emit(op * 8 + 2 + (size != Byte), size, to, from);
  }
  void apply_constant(Arithmetic op, Size size, Reg to, int value) {
    const bool brief = size == Byte || value == int8_t(value);
    emit(size == Byte ? 0x80 : brief ? 0x83 : 0x81, size, op, to);
    brief ? byte(value) : dword(value);
  }
  void apply_byte(Arithmetic op, Reg to, Operand value) {
    value.is_constant() ? apply_constant(op, Byte, to, value.offset) : apply(op, Byte, to, value);
  }
  void shift_byte(ShiftDigit op, Reg reg) { emit(0xd0, Byte, op, reg); }
  void test(Reg reg, int bits) { emit(0xf7, Long, 0, reg), dword(bits); }
  void set_if(Condition condition, Reg to) { emit(0x0f90 | condition, Byte, 0, to); }

  // Without a REX prefix, byte registers 4 to 7 would mean ah to bh.
  void prefix(Size size, int reg, Reg base, Reg index = rsp) {
    const int rex = (size == Quad) << 3 | (reg >> 3) << 2 | (index >> 3) << 1 | base >> 3;
    if (rex || size == Byte) byte(0x40 | rex);
  }
  void opcode(int code) {
    if (code >> 8) byte(code >> 8);
    byte(code);
  }

  // In both, `reg` is a register, or the digit that extends the opcode.
  void emit(int code, Size size, int reg, Reg other) {
    prefix(size, reg, other), opcode(code), byte(0xc0 | (reg & 7) << 3 | (other & 7));
  }
  void emit(int code, Size size, int reg, Operand memory, int scale = 0) {
    const Reg index = memory.index == kNone ? rsp : memory.index;  // as an index, rsp means none
    const int base = memory.base & 7;
    const bool brief = memory.offset == int8_t(memory.offset);
    const bool needs_sib = index != rsp || base == rsp;
    prefix(size, reg, memory.base, index), opcode(code);
    byte((brief ? 0x40 : 0x80) | (reg & 7) << 3 | (needs_sib ? rsp : base));
    if (needs_sib) byte(scale | (index & 7) << 3 | base);
    brief ? byte(memory.offset) : dword(memory.offset);
  }
};

}  // namespace host::x86
