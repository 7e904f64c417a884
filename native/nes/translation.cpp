#include "nes/translation.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <utility>

#include "nes/machine.hpp"
#include "nes/x86.hpp"

namespace nes {
namespace {

using namespace x86;

#ifdef __x86_64__
constexpr bool kHostIsX86 = true;
#else
constexpr bool kHostIsX86 = false;
#endif

constexpr int kStart = Cartridge::kProgramStart, kEnd = 0x10000;
constexpr int kSoundStart = 0x4000, kSpriteDma = 0x4014;

// Where things live while translated code runs. rax, rcx and rdx are scratch.
constexpr Reg kRam = rdi, kProgram = rsi, kEntries = r14, kRegisters = r15;
constexpr Reg kA = r8, kX = r9, kY = r10, kSp = r11, kCarry = r12, kOverflow = r13;
constexpr Reg kResult = rbx, kLeft = rbp;
constexpr Reg kCalleeSaved[] = {rbx, rbp, r12, r13, r14, r15};
constexpr std::pair<Reg, int> kFields[] = {
    {kLeft, offsetof(Registers, left)},     {rax, offsetof(Registers, pc)},
    {kA, offsetof(Registers, a)},           {kX, offsetof(Registers, x)},
    {kY, offsetof(Registers, y)},           {kSp, offsetof(Registers, sp)},
    {kCarry, offsetof(Registers, carry)},   {kOverflow, offsetof(Registers, overflow)},
    {kResult, offsetof(Registers, result)},
};

bool in_program(int address) { return address >= kStart && address < kEnd; }

// There is no telling code from data, so every address is translated as if an instruction began
// there. Going in order puts the real code in one line; the rest is never run.
class Translator : public Assembler {
 public:
  Translator(const Cartridge& cartridge, bool nes_py_timing)
      : program_(cartridge.program.data()), nes_py_timing_(nes_py_timing) {
    write_doors();
    for (int address = kStart; address < kEnd; ++address) {
      if (!entry(address)) translate_from(address);
    }
    for (const auto& [jump, address] : jumps_) aim(jump, entry(address));
    for (const auto& [jump, address, cycles] : retreats_) {
      aim(jump, here());
      apply_constant(Add, Long, kLeft, cycles);
      leave_at(address);
    }
  }

  int& entry(int address) { return entries_[address - kStart]; }

 private:
  // The way in, and the ways to an address in rax: on to its code, or out.
  void write_doors() {
    for (Reg reg : kCalleeSaved) push(reg);
    load(Quad, kEntries, rdx);
    load(Quad, kRegisters, rcx);
    for (const auto& [reg, offset] : kFields) load(Long, reg, {kRegisters, kNoIndex, offset});
    const int over_the_exit = jump(Always);
    exit_ = here();
    for (const auto& [reg, offset] : kFields) store(Long, {kRegisters, kNoIndex, offset}, reg);
    for (int i = std::size(kCalleeSaved); i--;) pop(kCalleeSaved[i]);
    ret();
    aim(over_the_exit, here());
    go_to_rax();
  }

  void translate_from(int address) {
    for (; in_program(address) && !entry(address); address += length(mode_)) {
      entry(address) = here();
      const uint8_t* bytes = program_ + (address - kStart);
      address_ = address;
      switch (bytes[0]) {
#define OP(code, name, mode, cycles)                       \
  case code:                                               \
    begin(mode, cycles, bytes[1] | bytes[2] << 8), name(); \
    break;
#define JAM(code)
#include "nes/opcodes.def"
        default:
          begin(Implied, 0, 0), retreat();
      }
    }
    go_to(Always, address);
  }

  // Control

  // Charges the cycles first, so that one subtraction also checks for the end of the run.
  void begin(Mode mode, int cycles, int operand) {
    mode_ = mode;
    operand_ = length(mode) == 2 ? operand & 0xff : operand;
    cycles_ = cycles + (mode == Relative ? cycles_if_taken() : 0);
    apply_constant(Sub, Long, kLeft, cycles_);
    retreat(IfLessOrEqual);
  }

  // Gives the cycles back, and leaves this instruction to the interpreter.
  void retreat(Condition condition = Always) {
    retreats_.push_back({jump(condition), address_, cycles_});
  }

  void leave_at(int address) { set(rax, address), jump(Always, exit_); }

  void go_to(Condition condition, int address) {
    if (in_program(address)) return jumps_.push_back({jump(condition), address});
    retreats_.push_back({jump(condition), address, 0});
  }

  void go_to_rax() {
    lea(Long, rcx, {rax, kNoIndex, -kStart});
    apply_constant(Cmp, Long, rcx, kEnd - kStart);
    jump(IfNoCarry, exit_);
    shift(Shl, rcx, 3);
    jump_through({kEntries, rcx, 0});
  }

  int next() const { return address_ + length(mode_); }
  int branch_target() const { return next() + int8_t(operand_); }
  int cycles_if_taken() const {
    return 1 + (branch_target() >> 8 != next() >> 8) * (1 + nes_py_timing_);
  }

  void branch(Condition condition) {
    go_to(condition, branch_target());
    apply_constant(Add, Long, kLeft, cycles_if_taken());
  }

  // Memory

  enum Access { Read, Write, Modify };

  // Emits what finds the operand's byte, and returns where it is. May use rax, rcx and rdx.
  Operand locate(Access access) {
    const bool by_y = mode_ == ZeroPageY || mode_ == AbsoluteY || mode_ == IndirectY;
    const Reg index = by_y ? kY : kX;
    const bool crossing_costs = access == Read || (access == Modify && nes_py_timing_);
    switch (mode_) {
      case ZeroPage:
      case Absolute:
        return fixed_range(access, kNoIndex, 0);
      case ZeroPageX:
      case ZeroPageY:
        lea(Long, rax, {index, kNoIndex, operand_});
        load_byte(rax, rax);
        return {kRam, rax, 0};
      case AbsoluteX:
      case AbsoluteY:
        if (operand_ + 0xff < kRamSize ||
            (access == Read && in_program(operand_) && in_program(operand_ + 0xff))) {
          if (crossing_costs && (operand_ & 0xff)) {
            apply_constant(Cmp, Byte, index, -operand_);  // carries unless it crosses a page
            apply_constant(Adc, Long, kLeft, -1);
          }
          return fixed_range(access, index, 0xff);
        }
        lea(Long, rax, {index, kNoIndex, operand_});
        return address_in_rax(access, index, crossing_costs);
      case IndirectY:
        if (operand_ == 0xff) break;  // the pointer wraps
        load_word(rax, {kRam, kNoIndex, operand_});
        apply(Add, Long, rax, kY);
        return address_in_rax(access, index, crossing_costs);
      default:
        break;
    }
    retreat();
    return rax;
  }

  Operand fixed_range(Access access, Reg index, int reach) {
    if (operand_ + reach < kRamSize) return {kRam, index, operand_};
    if (access == Read && in_program(operand_)) return {kProgram, index, operand_ - kStart};
    const bool unheard = access == Write && operand_ >= kSoundStart && operand_ < kSpriteDma;
    if (!unheard) retreat();
    return rax;
  }

  Operand address_in_rax(Access access, Reg index, bool crossing_costs) {
    load(Quad, rdx, kRam);
    apply_constant(Cmp, Long, rax, kRamSize);
    if (access == Read) {
      const int in_ram = jump(IfCarry);
      load(Quad, rdx, kProgram);
      apply_constant(Sub, Long, rax, kStart);
      apply_constant(Cmp, Long, rax, kEnd - kStart);
      retreat(IfNoCarry);
      aim(in_ram, here());
    } else {
      retreat(IfNoCarry);
    }
    if (crossing_costs) {
      apply(Cmp, Byte, rax, index);  // carries if it crossed a page
      apply_constant(Sbb, Long, kLeft, 0);
    }
    return {rdx, rax, 0};
  }

  Operand top_of_stack() const { return {kRam, kSp, kStack}; }
  void move_stack(int bytes) { apply_constant(Add, Byte, kSp, bytes); }
  void push_constant(int value) { store_byte(top_of_stack(), value), move_stack(-1); }
  void grad_output(Reg to) { move_stack(1), load_byte(to, top_of_stack()); }

  // Shared parts of instructions

  void note(Reg reg) { load(Long, kResult, reg); }
  void fetch(Reg to) { mode_ == Immediate ? set(to, operand_) : load_byte(to, locate(Read)); }
  void load_register(Reg reg) { fetch(reg), note(reg); }
  void store_register(Reg reg) { store(Byte, locate(Write), reg); }
  void transfer(Reg from, Reg to) { load(Long, to, from), note(to); }
  void count(Reg reg, int by) { apply_constant(Add, Byte, reg, by), note(reg); }
  void combine(Arithmetic op) { fetch(rcx), apply(op, Long, kA, rcx), note(kA); }

  void compare(Reg reg) {
    fetch(rcx);
    note(reg);
    apply(Sub, Byte, kResult, rcx);
    set_if(IfNoCarry, kCarry);
  }

  void add_or_subtract(Arithmetic op) {
    fetch(rcx);
    // x86 subtracts a borrow, which is the opposite of the 6502's carry.
    op == Adc ? shift_byte(Shr, kCarry) : apply_constant(Cmp, Byte, kCarry, 1);
    apply(op, Byte, kA, rcx);
    set_if(op == Adc ? IfCarry : IfNoCarry, kCarry);
    set_if(IfOverflow, kOverflow);
    note(kA);
  }

  template <class Change>
  void modify(Change change) {
    const Operand place = mode_ == Accumulator ? Operand(kA) : locate(Modify);
    load_byte(kResult, place);
    change();
    store(Byte, place, kResult);
  }

  void shift_operand(Shift op) {
    modify([&] {
      if (op == Rcl || op == Rcr) shift_byte(Shr, kCarry);
      shift_byte(op, kResult);
      set_if(IfCarry, kCarry);
    });
  }

  // Instructions

  void lda() { load_register(kA); }
  void ldx() { load_register(kX); }
  void ldy() { load_register(kY); }
  void sta() { store_register(kA); }
  void stx() { store_register(kX); }
  void sty() { store_register(kY); }
  void tax() { transfer(kA, kX); }
  void tay() { transfer(kA, kY); }
  void txa() { transfer(kX, kA); }
  void tya() { transfer(kY, kA); }
  void tsx() { transfer(kSp, kX); }
  void txs() { load(Long, kSp, kX); }
  void pha() { store(Byte, top_of_stack(), kA), move_stack(-1); }
  void pla() { grad_output(kA), note(kA); }

  void ora() { combine(Or); }
  void and_() { combine(And); }
  void eor() { combine(Xor); }
  void adc() { add_or_subtract(Adc); }
  void sbc() { add_or_subtract(Sbb); }
  void cmp() { compare(kA); }
  void cpx() { compare(kX); }
  void cpy() { compare(kY); }
  void bit() {
    fetch(rcx);
    test(rcx, 0x40), set_if(IfNotZero, kOverflow);
    note(rcx), shift(Shl, kResult, 8);
    apply(And, Long, rcx, kA), apply(Or, Long, kResult, rcx);
  }

  void inx() { count(kX, 1); }
  void iny() { count(kY, 1); }
  void dex() { count(kX, -1); }
  void dey() { count(kY, -1); }
  void inc() {
    modify([&] { apply_constant(Add, Byte, kResult, 1); });
  }
  void dec() {
    modify([&] { apply_constant(Sub, Byte, kResult, 1); });
  }
  void asl() { shift_operand(Shl); }
  void rol() { shift_operand(Rcl); }
  void lsr() { shift_operand(Shr); }
  void ror() { shift_operand(Rcr); }

  void bpl() { test(kResult, kSignBits), branch(IfZero); }
  void bmi() { test(kResult, kSignBits), branch(IfNotZero); }
  void bvc() { test_byte(kOverflow), branch(IfZero); }
  void bvs() { test_byte(kOverflow), branch(IfNotZero); }
  void bcc() { test_byte(kCarry), branch(IfZero); }
  void bcs() { test_byte(kCarry), branch(IfNotZero); }
  void beq() { test_byte(kResult), branch(IfZero); }
  void bne() { test_byte(kResult), branch(IfNotZero); }

  void jmp() {
    if (mode_ == Absolute && operand_ != address_) return go_to(Always, operand_);
    // The interpreter knows how to skip a jump to itself, and how a pointer wraps.
    if (mode_ == Absolute || operand_ >= kRamSize || (operand_ & 0xff) == 0xff) return retreat();
    load_word(rax, {kRam, kNoIndex, operand_});
    go_to_rax();
  }
  void jsr() {
    push_constant((next() - 1) >> 8), push_constant(next() - 1), go_to(Always, operand_);
  }
  void rts() {
    grad_output(rcx), grad_output(rax), shift(Shl, rax, 8);
    lea(Long, rax, {rax, rcx, 1});
    go_to_rax();
  }

  void clc() { set(kCarry, 0); }
  void sec() { set(kCarry, 1); }
  void clv() { set(kOverflow, 0); }
  void nop() {}

  // These need the flags that Registers leaves out.
  void php() { retreat(); }
  void plp() { retreat(); }
  void brk() { retreat(); }
  void rti() { retreat(); }
  void cli() { retreat(); }
  void sei() { retreat(); }
  void cld() { retreat(); }
  void sed() { retreat(); }

  struct Jump {
    int jump, address;
  };
  struct Retreat {
    int jump, address, cycles;
  };

  const uint8_t* const program_;
  const bool nes_py_timing_;
  std::vector<int> entries_ = std::vector<int>(kEnd - kStart);
  std::vector<Jump> jumps_;
  std::vector<Retreat> retreats_;
  int exit_;
  // The instruction in hand.
  Mode mode_;
  int address_, operand_, cycles_;
};

}  // namespace

std::unique_ptr<Translation> Translation::make(const Cartridge& cartridge, bool nes_py_timing) {
  if (!kHostIsX86) return nullptr;
  Translator translator(cartridge, nes_py_timing);
  const size_t size = translator.code.size();
  void* code = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (code == MAP_FAILED) return nullptr;
  std::unique_ptr<Translation> translation(new Translation);
  translation->code_ = std::memcpy(code, translator.code.data(), size);
  translation->size_ = size;
  translation->program_ = cartridge.program.data();
  for (int address = kStart; address < kEnd; ++address) {
    translation->entries_.push_back(static_cast<uint8_t*>(code) + translator.entry(address));
  }
  return mprotect(code, size, PROT_READ | PROT_EXEC) == 0 ? std::move(translation) : nullptr;
}

Translation::~Translation() { munmap(code_, size_); }

}  // namespace nes
