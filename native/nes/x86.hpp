// Just enough of an x86-64 assembler for translation.cpp.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace x86 {

enum Reg { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15 };
enum Size { Byte, Long, Quad };
enum Arithmetic { Add, Or, Adc, Sbb, And, Sub, Xor, Cmp };
enum Shift { Rcl = 2, Rcr, Shl, Shr };
enum Condition {
  IfOverflow,
  IfCarry = 2,
  IfNoCarry,
  IfZero,
  IfNotZero,
  IfLessOrEqual = 14,
  Always
};

constexpr Reg kNoIndex = rsp;

// A register, or the memory at base + index + offset.
struct Operand {
  Operand(Reg reg) : base(reg) {}
  Operand(Reg base, Reg index, int offset)
      : in_memory(true), base(base), index(index), offset(offset) {}
  bool in_memory = false;
  Reg base, index = kNoIndex;
  int offset = 0;
};

class Assembler {
 public:
  std::vector<uint8_t> code;

  int here() const { return code.size(); }

  void load(Size size, Reg to, Operand from) { sized(0x8a, size, to, from); }
  void store(Size size, Operand to, Reg from) { sized(0x88, size, from, to); }
  void load_byte(Reg to, Operand from) { emit(0x0fb6, Byte, to, from); }  // zero-extended
  void load_word(Reg to, Operand from) { emit(0x0fb7, Long, to, from); }
  void store_word(Operand to, Reg from) { byte(0x66), store(Long, to, from); }
  void set(Reg to, int value) { prefix(Long, 0, to), byte(0xb8 | (to & 7)), dword(value); }
  void lea(Size size, Reg to, Operand from) { emit(0x8d, size, to, from); }

  void apply(Arithmetic op, Size size, Reg to, Operand from) { sized(op * 8 + 2, size, to, from); }
  void apply_constant(Arithmetic op, Size size, Operand to, int value) {
    const bool brief = size == Byte || value == int8_t(value);
    emit(size == Byte ? 0x80 : brief ? 0x83 : 0x81, size, op, to);
    brief ? byte(value) : dword(value);
  }
  void shift_byte(Shift op, Reg reg) { emit(0xd0, Byte, op, reg); }
  void shift(Shift op, Reg reg, int bits) { emit(0xc1, Long, op, reg), byte(bits); }
  void test_byte(Reg reg) { emit(0x84, Byte, reg, reg); }
  void test(Reg reg, int bits) { emit(0xf7, Long, 0, reg), dword(bits); }
  void set_if(Condition condition, Reg to) { emit(0x0f90 | condition, Byte, 0, to); }

  void push(Reg reg) { prefix(Long, 0, reg), byte(0x50 | (reg & 7)); }
  void pop(Reg reg) { prefix(Long, 0, reg), byte(0x58 | (reg & 7)); }
  void call(int target) { byte(0xe8), dword(target - (here() + 4)); }
  void call_function(uint64_t address) {  // through rax
    prefix(Quad, 0, rax), byte(0xb8), dword(address), dword(address >> 32);
    emit(0xff, Long, 2, rax);
  }
  void ret() { byte(0xc3); }
  void jump_through_table(Reg table, Reg index) {
    emit(0xff, Long, 4, {table, index, 0});
    code[here() - 2] |= 3 << 6;  // the index counts in eights
  }

  // Returns a handle for `aim`, for when the target is not yet known.
  int jump(Condition condition, int target = 0) {
    condition == Always ? byte(0xe9) : (byte(0x0f), byte(0x80 | condition));
    dword(0);
    aim(here(), target);
    return here();
  }
  void aim(int jump, int target) {
    const int32_t distance = target - jump;
    std::memcpy(&code[jump - 4], &distance, 4);
  }

 private:
  void byte(int value) { code.push_back(value); }
  void dword(int value) {
    for (int shift = 0; shift < 32; shift += 8) byte(value >> shift);
  }

  // Without a REX prefix, byte registers 4 to 7 would mean ah to bh.
  void prefix(Size size, int reg, Operand operand) {
    const int rex =
        (size == Quad) << 3 | (reg >> 3) << 2 | (operand.index >> 3) << 1 | operand.base >> 3;
    if (rex || size == Byte) byte(0x40 | rex);
  }

  void sized(int byte_opcode, Size size, int reg, Operand operand) {
    emit(byte_opcode | (size != Byte), size, reg, operand);
  }

  // `reg` is a register, or the digit that extends the opcode.
  void emit(int opcode, Size size, int reg, Operand operand) {
    prefix(size, reg, operand);
    if (opcode >> 8) byte(opcode >> 8);
    byte(opcode);
    const int base = operand.base & 7, middle = (reg & 7) << 3;
    if (!operand.in_memory) return byte(0xc0 | middle | base);
    const bool brief = operand.offset == int8_t(operand.offset);
    const bool needs_sib = operand.index != kNoIndex || base == rsp;
    byte((brief ? 0x40 : 0x80) | middle | (needs_sib ? rsp : base));
    if (needs_sib) byte((operand.index & 7) << 3 | base);
    brief ? byte(operand.offset) : dword(operand.offset);
  }
};

}  // namespace x86
