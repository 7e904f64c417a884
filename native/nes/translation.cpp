#include "nes/translation.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <utility>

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
constexpr int kAddresses = kEnd + 0x100;  // a branch may reach past the end
constexpr int kMostCycles = 100;          // of a block, so that its charge fits a signed byte
constexpr int kSoundStart = 0x4000;

// Where things live while translated code runs. rax, rcx and rdx are scratch.
constexpr Reg kRam = rdi, kProgram = rsi, kEntries = r14, kContext = r15;
constexpr Reg kA = r8, kX = r9, kY = r10, kSp = r11, kCarry = r12, kOverflow = r13;
constexpr Reg kResult = rbx, kLeft = rbp;
constexpr Reg kCalleeSaved[] = {rbx, rbp, r12, r13, r14, r15};
constexpr Reg kCallerSaved[] = {kRam, kProgram, kA, kX, kY, kSp};
constexpr std::pair<Reg, int> kFields[] = {
    {kLeft, offsetof(Registers, left)},     {rax, offsetof(Registers, pc)},
    {kA, offsetof(Registers, a)},           {kX, offsetof(Registers, x)},
    {kY, offsetof(Registers, y)},           {kSp, offsetof(Registers, sp)},
    {kCarry, offsetof(Registers, carry)},   {kOverflow, offsetof(Registers, overflow)},
    {kResult, offsetof(Registers, result)},
};

bool in_program(int address) { return address >= kStart && address < kEnd; }

bool in_devices(int address) { return address >= kRamEnd && address < kStart; }

// For the code to call, with the cycles that were left as its instruction began.
int read_device(Translation::Context* context, int address, int left) {
  return context->machine.read_io(address, context->until - left);
}
void write_device(Translation::Context* context, int address, int left, int value) {
  context->machine.write_io(address, value, context->until - left);
}

// Code comes in blocks: instructions in a row, up to a jump. A block is entered only at its top,
// where one subtraction charges all its cycles and checks for the end of the run.
//
// There is no telling code from data, so every address gets a block. Going through the program in
// order, and then to where its jumps land, puts the real code in one line; the rest is seldom run.
class Translator : public Assembler {
 public:
  Translator(const Cartridge& cartridge, bool nes_py_timing)
      : program_(cartridge.program.data()), nes_py_timing_(nes_py_timing) {
    write_doors();
    translate_from(kStart);
    for (size_t i = 0; i < jumps_.size(); ++i) translate_from(jumps_[i].address);
    for (int address = kEnd; address-- > kStart;) translate_from(address);  // so each is short
    for (const auto& [jump, address] : jumps_) aim(jump, entry(address));
    for (const auto& [jump, address, cycles, result] : retreats_) {
      aim(jump, here());
      if (cycles) apply_constant(Add, Long, kLeft, cycles);
      if (result != kResult) load(Long, kResult, result);
      set(rax, address), this->jump(Always, exit_);
    }
  }

  // For an address outside the program, it is the way out.
  int entry(int address) const { return in_program(address) ? entries_[address - kStart] : exit_; }

 private:
  // The way in, and the way out to an address in rax.
  void write_doors() {
    for (Reg reg : kCalleeSaved) push(reg);
    load(Quad, kEntries, rdx);
    load(Quad, kContext, rcx);
    for (const auto& [reg, offset] : kFields) load(Long, reg, {kContext, kNoIndex, offset});
    load_word(rax, rax), go_to_rax();  // the interpreter lets its pc run past either end
    exit_ = here();
    for (const auto& [reg, offset] : kFields) store(Long, {kContext, kNoIndex, offset}, reg);
    for (int i = std::size(kCalleeSaved); i--;) pop(kCalleeSaved[i]);
    ret();
    read_device_ = write_caller(read_device);
    write_device_ = write_caller(write_device);
  }

  // Code that calls a function with the context, rax, rdx and rcx. Twelve pushes and two return
  // addresses leave the stack aligned.
  template <class Function>
  int write_caller(Function* function) {
    const int start = here();
    for (Reg reg : kCallerSaved) push(reg);
    load(Quad, rdi, kContext), load(Long, rsi, rax);
    call_function(reinterpret_cast<uintptr_t>(function));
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
      entries_[address_ - kStart] = here();
    }
    is_target_[address_] = true;  // of any other code that comes this way, which is so kept short
    result_ = kResult;
    const size_t first_retreat = retreats_.size();
    apply_constant(Sub, Long, kLeft, 0);
    const int charge = here() - 1;
    spent_ = -std::exchange(overcharge_, 0);
    retreat(IfLessOrEqual);
    for (flow_ = Going; flow_ == Going;) {
      translate_instruction();
      spent_ += cycles_, address_ = next();
      if (flow_ == Going && (entry(address_) || is_target_[address_] || spent_ > kMostCycles)) {
        flow_ = FallsThrough;
      }
    }
    if (flow_ == FallsThrough) settle_result();
    code[charge] = spent_;
    for (size_t i = first_retreat; i < retreats_.size(); ++i) retreats_[i].cycles += spent_;
  }

  void translate_instruction() {
    if (address_ + 2 >= kEnd) return begin(Implied, 0, 0), retreat();  // its operand may wrap
    const uint8_t* bytes = program_ + (address_ - kStart);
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
    if (!in_program(address)) set(rax, address);
    jumps_.push_back({jump(condition), address});
    is_target_[address] = true;
  }

  void go_to_rax() { jump_through_table(kEntries, rax); }

  int next() const { return address_ + length(mode_); }

  void end_with_jump(int address) { settle_result(), go_to(Always, address), flow_ = Ended; }

  // It is charged as if taken. The result must be settled first.
  void branch(Condition condition) {
    const int target = next() + int8_t(operand_);
    overcharge_ = 1 + (target >> 8 != next() >> 8) * (1 + nes_py_timing_);
    cycles_ += overcharge_;
    go_to(condition, target);
    flow_ = FallsThrough;
  }

  void refund_overcharge() {
    if (overcharge_) apply_constant(Add, Long, kLeft, std::exchange(overcharge_, 0));
  }

  // Memory

  enum Access { Read, Write, Modify };

  // Emits what finds the operand's byte, and returns where it is. May use rax and rdx. Crossing a
  // page is charged beforehand, and given back here if it doesn't happen.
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
          if (crossing_costs) refund_unless_crossing(index);
          return fixed_range(access, index, 0xff);
        }
        if (operand_ >= kRamSize && !in_program(operand_)) break;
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
      apply_constant(Sbb, Long, kLeft, -1), ++cycles_;
    }
    return {rdx, rax, 0};
  }

  // Whether a plain load or store may leave its device to `call_device`. The interpreter skips a
  // loop that polls the status, and a DMA stalls the processor.
  bool calls_device(Access access) const {
    if (!in_devices(operand_)) return false;
    if (mode_ == AbsoluteX) return access == Read && in_devices(operand_ + 0xff);
    const bool heard = access == Read || operand_ < kSoundStart || operand_ > kSpriteDma;
    return mode_ == Absolute && heard && operand_ != kPpuStatus;
  }

  // It ends the block, so that only this instruction's cycles are charged ahead of time.
  void call_device(int caller) {
    const bool indexed = mode_ == AbsoluteX;
    indexed ? lea(Long, rax, {kX, kNoIndex, operand_}) : set(rax, operand_);
    lea(Long, rdx, {kLeft, kNoIndex, cycles_ + (indexed && (operand_ & 0xff))});
    call(caller);
    if (indexed) refund_unless_crossing(kX);
    flow_ = FallsThrough;
  }

  void refund_unless_crossing(Reg index) {
    if (!(operand_ & 0xff)) return;
    apply_constant(Cmp, Byte, index, -operand_);  // carries unless it crosses a page
    apply_constant(Adc, Long, kLeft, 0), ++cycles_;
  }

  Operand top_of_stack() const { return {kRam, kSp, kStack}; }
  void move_stack(int bytes) { apply_constant(Add, Byte, kSp, bytes); }

  // Shared parts of instructions

  // The flags' result is copied only as a block ends, since most are overwritten before then.
  void note(Reg reg) { result_ = reg; }
  void settle_result() {
    if (result_ != kResult) load(Long, kResult, std::exchange(result_, kResult));
  }

  void fetch(Reg to) { mode_ == Immediate ? set(to, operand_) : load_byte(to, locate(Read)); }
  void load_register(Reg reg) {
    calls_device(Read) ? (call_device(read_device_), load(Long, reg, rax)) : fetch(reg);
    note(reg);
  }
  void store_register(Reg reg) {
    if (!calls_device(Write)) return store(Byte, locate(Write), reg);
    load(Long, rcx, reg), call_device(write_device_);
  }
  void transfer(Reg from, Reg to) { load(Long, to, from), note(to); }
  void count(Reg reg, int by) { apply_constant(Add, Byte, reg, by), note(reg); }

  // Applies the operand to a register. `prepare` comes just before, when nothing can retreat.
  template <class Prepare>
  void operate(Arithmetic op, Reg reg, Prepare prepare) {
    const Operand place = mode_ == Immediate ? Operand(rax) : locate(Read);
    prepare();
    mode_ == Immediate ? apply_constant(op, Byte, reg, operand_) : apply(op, Byte, reg, place);
    note(reg);
  }

  void combine(Arithmetic op) {
    operate(op, kA, [] {});
  }

  void compare(Reg reg) {
    operate(Sub, kResult, [&] { load(Long, kResult, reg); });
    set_if(IfNoCarry, kCarry);
  }

  void add_or_subtract(Arithmetic op) {
    // x86 subtracts a borrow, which is the opposite of the 6502's carry.
    operate(op, kA,
            [&] { op == Adc ? shift_byte(Shr, kCarry) : apply_constant(Cmp, Byte, kCarry, 1); });
    set_if(op == Adc ? IfCarry : IfNoCarry, kCarry);
    set_if(IfOverflow, kOverflow);
  }

  template <class Change>
  void modify(Change change) {
    if (mode_ == Accumulator) return change(kA), note(kA);
    const Operand place = locate(Modify);
    load_byte(kResult, place);
    change(kResult);
    store(Byte, place, kResult), note(kResult);
  }

  void shift_operand(Shift op) {
    modify([&](Reg reg) {
      if (op == Rcl || op == Rcr) shift_byte(Shr, kCarry);
      shift_byte(op, reg);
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
  void pla() { move_stack(1), load_byte(kA, top_of_stack()), note(kA); }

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
    load(Long, kResult, rcx), shift(Shl, kResult, 8), note(kResult);
    apply(And, Long, rcx, kA), apply(Or, Long, kResult, rcx);
  }

  void inx() { count(kX, 1); }
  void iny() { count(kY, 1); }
  void dex() { count(kX, -1); }
  void dey() { count(kY, -1); }
  void inc() {
    modify([&](Reg reg) { apply_constant(Add, Byte, reg, 1); });
  }
  void dec() {
    modify([&](Reg reg) { apply_constant(Sub, Byte, reg, 1); });
  }
  void asl() { shift_operand(Shl); }
  void rol() { shift_operand(Rcl); }
  void lsr() { shift_operand(Shr); }
  void ror() { shift_operand(Rcr); }

  void bpl() { settle_result(), test(kResult, kSignBits), branch(IfZero); }
  void bmi() { settle_result(), test(kResult, kSignBits), branch(IfNotZero); }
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
    load_word(rax, {kRam, kNoIndex, operand_});
    settle_result(), go_to_rax(), flow_ = Ended;
  }
  void jsr() {
    test_byte(kSp), retreat(IfZero);  // the word would wrap
    set(rax, next() - 1), store_word({kRam, kSp, kStack - 1}, rax), move_stack(-2);
    end_with_jump(operand_);
  }
  void rts() {
    apply_constant(Cmp, Byte, kSp, 0xfe), retreat(IfZero);  // likewise
    move_stack(1), load_word(rax, top_of_stack()), move_stack(1);
    apply_constant(Add, Long, rax, 1);
    settle_result(), go_to_rax(), flow_ = Ended;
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
  const bool nes_py_timing_;
  std::vector<int> entries_ = std::vector<int>(kEnd - kStart);
  std::vector<Jump> jumps_;
  std::vector<Retreat> retreats_;
  std::vector<bool> is_target_ = std::vector<bool>(kAddresses);  // of a jump, so far
  int exit_, read_device_, write_device_;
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
  for (int address = 0; address < kAddresses; ++address) {
    translation->entries_.push_back(static_cast<uint8_t*>(code) + translator.entry(address));
  }
  return mprotect(code, size, PROT_READ | PROT_EXEC) == 0 ? std::move(translation) : nullptr;
}

Translation::~Translation() { munmap(code_, size_); }

}  // namespace nes
