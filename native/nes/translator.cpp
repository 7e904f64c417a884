#include "nes/translator.hpp"

#include <cstddef>
#include <utility>

#include "nes/aarch64.hpp"
#include "nes/idle.hpp"
#include "nes/translation.hpp"
#include "nes/x86.hpp"

namespace nes {
namespace {

using namespace host;

#if defined(__aarch64__)
using namespace aarch64;
#else
using namespace x86;
#endif

constexpr int kEnd = 0x10000;
constexpr int kMostCycles = 100;  // of a block, so that its charge fits a signed byte
constexpr int kPageShift = 13;
static_assert(1 << kPageShift == kProgramBank);
// From an address in work RAM to its byte's place after the first of RAM.
constexpr int kToWorkRam = kWorkRamOffset - kWorkRamStart;

// Where Registers lives while translated code runs.
constexpr std::pair<Reg, int> kFields[] = {
    {kLeft, offsetof(Registers, left)},     {kAddress, offsetof(Registers, pc)},
    {kA, offsetof(Registers, a)},           {kX, offsetof(Registers, x)},
    {kY, offsetof(Registers, y)},           {kSp, offsetof(Registers, sp)},
    {kCarry, offsetof(Registers, carry)},   {kOverflow, offsetof(Registers, overflow)},
    {kResult, offsetof(Registers, result)},
};

bool in_program(int address) { return address >= kProgramStart && address < kEnd; }

bool in_devices(int address) { return address >= kRamEnd && address < kProgramStart; }

// For the code to call, with the cycles that were left at its access.
TRANSLATED_ABI int read_device(Context* context, int address, int left) {
  return context->machine.read_io(address, context->until - left);
}
// These return whether the code must leave.
TRANSLATED_ABI bool write_device(Context* context, int address, int left, int value) {
  context->machine.write_io(address, value, context->until - left);
  return context->machine.replan;
}
// The value's second byte is the slot of the bank that is running, which may be switched away.
TRANSLATED_ABI bool switch_banks(Context* context, int address, int left, int value) {
  Machine& machine = context->machine;
  const int slot = value >> 8, running = machine.pages.banks[slot];
  if (machine.write_mapper(address, value, context->until - left)) {
    machine.translation->follow_banks(machine);
  }
  return machine.replan || machine.pages.banks[slot] != running;
}
TRANSLATED_ABI void write_nes_py_device(Context* context, int address, int left, int value) {
  context->machine.write_io(address, value, context->until - left);
}

// Code comes in blocks: instructions in a row, up to a jump. A block is entered only at its top,
// where one subtraction charges all its cycles and checks for the end of the run.
//
// There is no telling code from data, so every address gets a block. Going through the program in
// order, and then to where its jumps land, puts the real code in one line; the rest is seldom run.
class Translator : public Assembler {
 public:
  Translator(const Cartridge& cartridge, const uint8_t* program, int start, int size)
      : program_(program),
        start_(start),
        end_(start + size),
        paged_(cartridge.switches_program()),
        nes_py_timing_(cartridge.nes_py_timing),
        entries_(size) {
    write_doors();
    translate_from(start_);
    for (size_t i = 0; i < jumps_.size(); ++i) translate_from(jumps_[i].address);
    for (int address = end_; address-- > start_;) translate_from(address);  // so each is short
    for (const auto& [jump, address] : jumps_) aim(jump, entry(address));
    for (const auto& [jump, address, cycles, result] : retreats_) {
      aim(jump, here());
      if (cycles) add_constant(kLeft, kLeft, cycles);
      if (result != kResult) copy(kResult, result);
      set(kAddress, address), aim(this->jump(Always), exit_);
    }
  }

  MachineCode finish() const { return {bytes(), entries_, exit_}; }

 private:
  bool is_here(int address) const { return address >= start_ && address < end_; }

  // For an address elsewhere, it is the code that looks up kAddress.
  int entry(int address) const {
    return is_here(address) ? entries_[address - start_] : elsewhere_;
  }

  // The way in, and the way out to kAddress.
  void write_doors() {
    for (Reg reg : kCalleeSaved) push(reg);
    copy_pointer(kEntries, kThird), copy_pointer(kContext, kFourth);
    for (const auto& [reg, offset] : kFields) load_field(reg, {kContext, kNone, offset});
    // The interpreter lets its pc run past either end, so only its low word counts.
    load_word(kAddress, {kContext, kNone, offsetof(Registers, pc)});
    elsewhere_ = here(), go_to_address();
    exit_ = here();
    for (const auto& [reg, offset] : kFields) store_field({kContext, kNone, offset}, reg);
    for (int i = std::size(kCalleeSaved); i--;) pop(kCalleeSaved[i]);
    ret();
    read_device_ = write_caller(read_device);
    write_device_ = nes_py_timing_ ? write_caller(write_nes_py_device) : write_caller(write_device);
    switch_banks_ = write_caller(switch_banks);
  }

  // Code that calls a function with kContext, kAddress, kThird and kFourth, and leaves its result
  // in kAddress.
  template <class Function>
  int write_caller(Function* function) {
    const int start = here();
    for (Reg reg : kCallerSaved) push(reg);
    copy_pointer(kRam, kContext), copy(kProgram, kAddress);  // the first two arguments
    call_function(reinterpret_cast<uintptr_t>(function));
    copy(kAddress, kReturned);
    for (int i = std::size(kCallerSaved); i--;) pop(kCallerSaved[i]);
    ret();
    return start;
  }

  void translate_from(int address) {
    if (entry(address)) return;
    for (address_ = address, flow_ = Ended; !entry(address_);) translate_block();
    if (flow_ != Ended) refund_overcharge(), go_to(Always, address_);
  }

  // One that is only reached by a branch not being taken needs no entry, and its charge then makes
  // up for that branch's.
  void translate_block() {
    if (flow_ == Ended || is_target_[address_]) {
      refund_overcharge();
      entries_[address_ - start_] = here();
    }
    is_target_[address_] = true;  // of any other code that comes this way, which is so kept short
    result_ = kResult;
    const size_t first_retreat = retreats_.size();
    const int charged_at = charge();
    spent_ = -std::exchange(overcharge_, 0);
    retreat(IfNoneLeft);
    for (flow_ = Going; flow_ == Going;) {
      translate_instruction();
      spent_ += cycles_, address_ = next();
      if (flow_ == Going && (entry(address_) || is_target_[address_] || spent_ > kMostCycles)) {
        flow_ = FallsThrough;
      }
    }
    if (flow_ == FallsThrough) settle_result();
    set_charge(charged_at, spent_);
    for (size_t i = first_retreat; i < retreats_.size(); ++i) retreats_[i].cycles += spent_;
  }

  void translate_instruction() {
    const uint8_t* bytes = program_ + (address_ - start_);
    // At the end its operand may lie elsewhere. The interpreter knows how to skip a Poll's turns.
    if (address_ + 2 >= end_ || Poll::at(bytes, address_).period) {
      return begin(Implied, 0, 0), retreat();
    }
    switch (bytes[0]) {
#define OP(code, name, mode, cycles)                       \
  case code:                                               \
    begin(mode, cycles, bytes[1] | bytes[2] << 8), name(); \
    break;
#define UNOFFICIAL(...)
#define JAM(code)
#include "nes/opcodes.def"
      default:
        begin(Implied, 0, 0), retreat();
    }
  }

  // Control

  void begin(Mode mode, int cycles, int operand) {
    mode_ = mode, cycles_ = cycles;
    operand_ = length(mode) == 2 ? operand & 0xff : operand;
  }

  // Gives the rest of the block's cycles back, and leaves this instruction to the interpreter.
  void retreat(Condition condition = Always) {
    retreats_.push_back({jump(condition), address_, -spent_, result_});
    if (condition == Always) flow_ = Ended;
  }

  void go_to(Condition condition, int address) {
    if (!is_here(address)) set(kAddress, address);
    jumps_.push_back({jump(condition), address});
    is_target_[address] = true;
  }

  void go_to_address() {
    if (paged_) look_up_page(kEntries, 0);
    jump_through_table(paged_ ? kThird : kEntries, kAddress);
  }

  // Puts kAddress's item of one of the Pages' tables in kThird.
  void look_up_page(Reg pages, int table) {
    shift_right(kThird, kAddress, kPageShift), load_pointer(kThird, {pages, kThird, table});
  }
  // The same, for an address that is known already.
  void load_page(Reg pages, int address) {
    load_pointer(kThird, {pages, kNone, address / kProgramBank * int(sizeof(uintptr_t))});
  }

  int next() const { return address_ + length(mode_); }

  void end_with_jump(int address) {
    settle_result(), flow_ = Ended;
    if (is_here(address) || !paged_) return go_to(Always, address);
    set(kAddress, address), load_page(kEntries, address), jump_through_table(kThird, kAddress);
  }

  // It is charged as if taken. The result must be settled first.
  void branch(Condition condition) {
    const int target = next() + int8_t(operand_);
    overcharge_ = 1 + (target >> 8 != next() >> 8) * (1 + nes_py_timing_);
    cycles_ += overcharge_;
    go_to(condition, target);
    flow_ = FallsThrough;
  }

  void refund_overcharge() {
    if (overcharge_) add_constant(kLeft, kLeft, std::exchange(overcharge_, 0));
  }

  // Memory

  // Emits what finds the operand's byte, and returns where it is. May use kAddress and kThird.
  // Crossing a page is charged beforehand, and given back here if it doesn't happen.
  Operand locate(Access access) {
    const bool by_y = mode_ == ZeroPageY || mode_ == AbsoluteY || mode_ == IndirectY;
    const Reg index = by_y ? kY : kX;
    const bool crossing_costs = access == Read || (access == Modify && nes_py_timing_);
    switch (mode_) {
      case Immediate:
        return {kNone, kNone, operand_};
      case ZeroPage:
      case Absolute:
        return is_plain(access, 0) ? plain_memory(kNone) : out_of_reach();
      case ZeroPageX:
      case ZeroPageY:
        add_to_byte(kAddress, index, operand_);
        return {kRam, kAddress, 0};
      case AbsoluteX:
      case AbsoluteY:
        if (is_plain(access, 0xff)) {
          if (crossing_costs) refund_unless_crossing(index);
          return plain_memory(index);
        }
        if (!is_plain(access, 0)) break;
        add_constant(kAddress, index, operand_);
        return computed_address(access, index, crossing_costs);
      case IndirectY:
        if (operand_ == 0xff) break;  // the pointer wraps
        load_word(kAddress, {kRam, kNone, operand_}), add(kAddress, kY);
        return computed_address(access, index, crossing_costs);
      default:
        break;
    }
    return out_of_reach();
  }

  // Whether the bytes from the operand's address to `reach` beyond lie together in memory.
  bool is_plain(Access access, int reach) const {
    const int last = operand_ + reach;
    if (last < kRamSize) return true;
    if (operand_ >= kWorkRamStart && last < kProgramStart) return !nes_py_timing_;
    if (access != Read || !in_program(operand_) || !in_program(last)) return false;
    return !paged_ || operand_ / kProgramBank == last / kProgramBank;
  }

  Operand plain_memory(Reg index) {
    if (operand_ < kRamSize) return {kRam, index, operand_};
    if (operand_ < kProgramStart) return {kRam, index, operand_ + kToWorkRam};
    if (!paged_) return {kProgram, index, operand_ - kProgramStart};
    return load_page(kProgram, operand_), Operand{kThird, index, operand_};
  }

  // For an address that is known only as the code runs, and is in kAddress.
  Operand computed_address(Access access, Reg index, bool crossing_costs) {
    copy_pointer(kThird, kRam);
    test_against(kAddress, kRamSize);
    if (paged_) {
      const int in_ram = jump(IfBelow);
      look_up_page(kProgram,
                   access == Read ? offsetof(Pages, readable) : offsetof(Pages, writable));
      test_pointer(kThird), retreat(IfZero);
      aim(in_ram, here());
    } else if (access == Read) {
      const int in_ram = jump(IfBelow);
      copy_pointer(kThird, kProgram);
      add_constant(kAddress, kAddress, -kProgramStart);
      test_against(kAddress, kEnd - kProgramStart), retreat(IfNotBelow);
      aim(in_ram, here());
    } else {
      retreat(IfNotBelow);
    }
    if (crossing_costs) refund_unless_wrapped(kAddress, index), ++cycles_;
    return {kThird, kAddress, 0};
  }

  // The rest of the instruction is still emitted, and never run.
  Operand out_of_reach() { return retreat(), Operand{kRam, kNone, 0}; }

  // nes-py has no sound chip.
  bool is_ignored() const {
    return nes_py_timing_ && mode_ == Absolute && operand_ >= kApuStart && operand_ < kSpriteDma;
  }

  // Whether a plain load or store may leave its device to `call_device`. The interpreter skips a
  // loop that polls the status, and a DMA stalls the processor.
  bool calls_device(Access access) const {
    const bool plain = mode_ == Absolute && operand_ != kPpuStatus && operand_ != kSpriteDma;
    if (nes_py_timing_) {
      const bool indexed = mode_ == AbsoluteX && access == Read && in_devices(operand_ + 0xff);
      return in_devices(operand_) && (plain || indexed);
    }
    // On a real console, other reads may end the run.
    if (access == Read) return (plain || mode_ == AbsoluteX) && (operand_ | 1) == kPad2;
    return plain && operand_ >= kRamEnd && !is_plain(access, 0);
  }

  // It ends the block, so that only this instruction's cycles are charged ahead of time.
  void call_device(int caller) {
    const bool indexed = mode_ == AbsoluteX;
    if (indexed && !nes_py_timing_) test_against(kX, 2), retreat(IfNotBelow);  // it is no pad
    indexed ? add_constant(kAddress, kX, operand_) : set(kAddress, operand_);
    const int after_access = nes_py_timing_ ? cycles_ : 1;
    add_constant(kThird, kLeft, after_access + (indexed && (operand_ & 0xff)));
    call(caller);
    if (indexed) refund_unless_crossing(kX);
    flow_ = FallsThrough;
  }

  void refund_unless_crossing(Reg index) {
    if (operand_ & 0xff) refund_if_below(index, 0x100 - (operand_ & 0xff)), ++cycles_;
  }

  Operand top_of_stack() const { return {kRam, kSp, kStack}; }
  void move_stack(int bytes) { add_to_byte(kSp, kSp, bytes); }

  // Shared parts of instructions

  // The flags' result is copied only as a block ends, since most are overwritten before then.
  void note(Reg reg) { result_ = reg; }
  void settle_result() {
    if (result_ != kResult) copy(kResult, std::exchange(result_, kResult));
  }

  void load_register(Reg reg) {
    if (calls_device(Read)) {
      call_device(read_device_), copy(reg, kAddress);
    } else {
      load_byte(reg, locate(Read));
    }
    note(reg);
  }
  void store_register(Reg reg) {
    if (is_ignored()) return;
    if (!calls_device(Write)) return store_byte(locate(Write), reg);
    if (paged_ && in_program(operand_)) {
      add_constant(kFourth, reg, (start_ - kProgramStart) / kProgramBank << 8);
      call_device(switch_banks_);
    } else {
      copy(kFourth, reg), call_device(write_device_);
    }
    if (nes_py_timing_) return;
    test_byte(kAddress), retreats_.push_back({jump(IfNotZero), next(), -spent_ - cycles_, result_});
  }
  void transfer(Reg from, Reg to) { copy(to, from), note(to); }
  void count(Reg reg, int by) { add_to_byte(reg, reg, by), note(reg); }

  template <class Change>
  void modify(Change change) {
    if (mode_ == Accumulator) return change(kA), note(kA);
    const Operand place = locate(Modify);
    load_byte(kResult, place);
    change(kResult);
    store_byte(place, kResult), note(kResult);
  }

  void count_operand(int by) {
    modify([&](Reg reg) { count(reg, by); });
  }
  void shift_operand(Shift op) {
    modify([&](Reg reg) { shift(op, reg); });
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
  void txs() { copy(kSp, kX); }
  void pha() { store_byte(top_of_stack(), kA), move_stack(-1); }
  void pla() { move_stack(1), load_byte(kA, top_of_stack()), note(kA); }

  void ora() { combine(Or, locate(Read)), note(kA); }
  void and_() { combine(And, locate(Read)), note(kA); }
  void eor() { combine(Xor, locate(Read)), note(kA); }
  void adc() { add_with_carry(locate(Read)), note(kA); }
  void sbc() { subtract_with_borrow(locate(Read)), note(kA); }
  void cmp() { compare(kA, locate(Read)), note(kResult); }
  void cpx() { compare(kX, locate(Read)), note(kResult); }
  void cpy() { compare(kY, locate(Read)), note(kResult); }
  void bit() { test_bits(locate(Read)), note(kResult); }

  void inx() { count(kX, 1); }
  void iny() { count(kY, 1); }
  void dex() { count(kX, -1); }
  void dey() { count(kY, -1); }
  void inc() { count_operand(1); }
  void dec() { count_operand(-1); }
  void asl() { shift_operand(ShiftLeft); }
  void rol() { shift_operand(RotateLeft); }
  void lsr() { shift_operand(ShiftRight); }
  void ror() { shift_operand(RotateRight); }

  void bpl() { settle_result(), test_sign(kResult), branch(IfZero); }
  void bmi() { settle_result(), test_sign(kResult), branch(IfNotZero); }
  void bvc() { settle_result(), test_byte(kOverflow), branch(IfZero); }
  void bvs() { settle_result(), test_byte(kOverflow), branch(IfNotZero); }
  void bcc() { settle_result(), test_byte(kCarry), branch(IfZero); }
  void bcs() { settle_result(), test_byte(kCarry), branch(IfNotZero); }
  void beq() { settle_result(), test_byte(kResult), branch(IfZero); }
  void bne() { settle_result(), test_byte(kResult), branch(IfNotZero); }

  void jmp() {
    if (mode_ == Absolute && operand_ != address_) return end_with_jump(operand_);
    // The interpreter knows how to skip a jump to itself, and how a pointer wraps.
    if (mode_ == Absolute || operand_ >= kRamSize || (operand_ & 0xff) == 0xff) return retreat();
    load_word(kAddress, {kRam, kNone, operand_});
    settle_result(), go_to_address(), flow_ = Ended;
  }
  void jsr() {
    test_byte(kSp), retreat(IfZero);  // the word would wrap
    set(kAddress, next() - 1), store_word({kRam, kSp, kStack - 1}, kAddress), move_stack(-2);
    end_with_jump(operand_);
  }
  void rts() {
    test_against(kSp, 0xfe), retreat(IfZero);  // likewise
    move_stack(1), load_word(kAddress, top_of_stack()), move_stack(1);
    add_constant(kAddress, kAddress, 1);
    settle_result(), go_to_address(), flow_ = Ended;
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
    Reg result;
  };

  const uint8_t* const program_;
  const int start_, end_;
  const bool paged_, nes_py_timing_;
  std::vector<int> entries_;
  std::vector<Jump> jumps_;
  std::vector<Retreat> retreats_;
  std::vector<bool> is_target_ = std::vector<bool>(kAddresses);  // of a jump, so far
  int exit_, elsewhere_, read_device_, write_device_, switch_banks_;
  // The block in hand.
  enum { Going, FallsThrough, Ended } flow_;
  int spent_;             // cycles, before this instruction
  int overcharge_ = 0;    // what a branch at its end was charged too much, if it is not taken
  Reg result_ = kResult;  // where the flags' result is
  // The instruction in hand.
  Mode mode_;
  int address_, operand_, cycles_;
};

}  // namespace

MachineCode translate(const Cartridge& cartridge, const uint8_t* bytes, int start, int size) {
  return Translator(cartridge, bytes, start, size).finish();
}

}  // namespace nes
