// The 6502, run by instruction. Only accesses to devices have a cycle of their own: the true one,
// or under nes-py's timing the instruction's first.
#include <algorithm>
#include <cstring>

#include "nes/idle.hpp"
#include "nes/machine.hpp"
#include "nes/opcodes.hpp"
#include "nes/translation.hpp"

// The registers stay in the host's registers only if every method of Core is inlined.
#define INLINE inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

namespace nes {
namespace {

using namespace flag;

constexpr int kInterruptCycles = 7;

constexpr bool in_zero_page(Mode mode) { return mode >= ZeroPage && mode <= ZeroPageY; }

// The instruction at `address` began at `cycle`, and has just read. If it is a Poll's, returns the
// cycles of the further turns that would begin before `until`.
int idle_cycles(const Machine& machine, unsigned address, unsigned a, unsigned flags, int64_t cycle,
                int64_t until) {
  if (address - kProgramStart >= 0x8000) return 0;
  const Poll poll = Poll::at(machine.in_program(address), address);
  if (!poll.period || !poll.repeats(a, flags)) return 0;
  return std::max<int>(until - 1 - cycle, 0) / poll.period * poll.period;
}

// A working copy of the registers, with the instructions as methods.
template <bool kTranslated>
struct Core : Registers {
  INLINE Core(Machine& machine, int64_t until)
      : machine(machine), ram(machine.state.ram), until(until) {
    const Cpu& cpu = machine.state.cpu;
    left = until - cpu.cycle;
    pc = cpu.pc, a = cpu.a, x = cpu.x, y = cpu.y, sp = cpu.sp;
    set_flags(cpu.flags);
  }

  INLINE void store() const {
    Cpu& cpu = machine.state.cpu;
    cpu.cycle = now();
    cpu.pc = pc, cpu.a = a, cpu.x = x, cpu.y = y, cpu.sp = sp;
    cpu.flags = flags();
  }

  INLINE int64_t now() const { return until - left; }
  INLINE bool nes_py_timing() const { return machine.cartridge.nes_py_timing; }

  // When the current instruction makes an access, which is so many cycles before its last.
  INLINE int64_t access_cycle(int early) const {
    return nes_py_timing() ? now() : now() + cycles + extra - 1 - early;
  }

  INLINE void end_run() { until -= left, left = 0; }
  INLINE void end_run_to_replan() {
    if (UNLIKELY(machine.replan)) machine.replan = false, end_run();
  }

  // Flags

  INLINE bool zero() const { return !(result & 0xff); }
  INLINE bool negative() const { return result & kSignBits; }
  INLINE unsigned flags() const {
    return carry | zero() * kZero | modes | kAlwaysSet | overflow * kOverflow |
           negative() * kNegative;
  }
  INLINE void set_flags(unsigned bits) {
    carry = bits & kCarry;
    overflow = (bits & kOverflow) != 0;
    modes = bits & (kNoInterrupts | kDecimal);
    result = (bits & kNegative) << 8 | !(bits & kZero);
  }

  // Memory

  INLINE unsigned fetch() {
    uint8_t bytes[4];
    // Near the end of a bank, the operand may lie in another.
    if (LIKELY(pc - kProgramStart < 0x8000 && pc % kProgramBank < kProgramBank - 2)) {
      std::memcpy(bytes, machine.in_program(pc), 4);
      operand = bytes[1] | bytes[2] << 8;
      return bytes[0];
    }
    pc &= 0xffff;
    operand = machine.peek_word(pc + 1);
    return machine.peek(pc);
  }

  INLINE unsigned read(unsigned at, int early = 0) {
    if (LIKELY(at < kRamEnd)) return ram[at % kRamSize];
    if (LIKELY(at >= kProgramStart)) return *machine.in_program(at);
    const unsigned value = machine.read_io(at, access_cycle(early));
    return end_run_to_replan(), value;
  }

  INLINE void write(unsigned at, unsigned value, int early = 0) {
    if (LIKELY(at < kRamEnd)) {
      ram[at % kRamSize] = value;
    } else {
      const int stalled = machine.write_io(at, value, access_cycle(early));
      end_run_to_replan();
      left -= stalled;
    }
  }

  INLINE void push(unsigned value) { ram[kStack + sp] = value, sp = (sp - 1) & 0xff; }
  INLINE unsigned pop() { return ram[kStack + (sp = (sp + 1) & 0xff)]; }
  INLINE void push_word(unsigned value) { push(value >> 8), push(value); }
  INLINE unsigned pop_word() {
    const unsigned low = pop();
    return low | pop() << 8;
  }

  // Addressing

  INLINE unsigned pointer(uint8_t at) const { return ram[at] | ram[uint8_t(at + 1)] << 8; }

  // Before it has carried into the high byte, a 6502 reads the address that it has so far. Only a
  // Read that crosses no page is content with that.
  INLINE unsigned indexed(unsigned base, unsigned index, Access access) {
    const unsigned sum = (base + index) & 0xffff, uncarried = (base & 0xff00) | (sum & 0xff);
    const bool crosses = sum != uncarried;
    extra = crosses && (access == Read || (access == Modify && nes_py_timing()));
    if (UNLIKELY(uncarried - kRamEnd <= kPad2 - kRamEnd) && !nes_py_timing()) {
      if (crosses || access != Read) read(uncarried, access == Modify ? 3 : 1);
    }
    return sum;
  }

  template <Mode M>
  INLINE unsigned address(Access access) {
    if constexpr (M == ZeroPage) return operand & 0xff;
    if constexpr (M == ZeroPageX) return (operand + x) & 0xff;
    if constexpr (M == ZeroPageY) return (operand + y) & 0xff;
    if constexpr (M == IndirectX) return pointer(operand + x);
    if constexpr (M == IndirectY) return indexed(pointer(operand), y, access);
    if constexpr (M == AbsoluteX) return indexed(operand, x, access);
    if constexpr (M == AbsoluteY) return indexed(operand, y, access);
    return operand;
  }

  template <Mode M>
  INLINE unsigned load() {
    if constexpr (M == Immediate) return operand & 0xff;
    if constexpr (in_zero_page(M)) return ram[address<M>(Read)];
    return read(address<M>(Read));
  }

  // A read-modify-write is take, then put. In between, a 6502 writes the old value back.
  template <Mode M>
  INLINE unsigned take() {
    if constexpr (M == Accumulator) return a;
    operand = address<M>(Modify);
    if constexpr (in_zero_page(M)) return ram[operand];
    const unsigned value = read(operand, 2);
    const bool noticed = operand >= kRamEnd && operand != kSpriteDma;  // a DMA waits for the last
    if (UNLIKELY(noticed) && !nes_py_timing()) write(operand, value, 1);
    return value;
  }

  template <Mode M>
  INLINE unsigned put(unsigned value) {
    result = value & 0xff;
    if constexpr (M == Accumulator) {
      a = result;
    } else if (operand < kProgramStart || machine.cartridge.mapper != kMmc1) {
      write(operand, result);  // an MMC1 misses the second of two writes in a row
    }
    return result;
  }

  // For an instruction that may begin a Poll, once it has read `value`. Without a translation to
  // find the polls of RAM beforehand, to look for them would cost more than it saves.
  template <Mode M>
  INLINE void may_poll(unsigned value) {
    if constexpr (M != ZeroPage && M != Absolute) return;
    const bool of_ppu = M == Absolute && operand == kPpuStatus;
    if (LIKELY(!of_ppu && !kTranslated) || !machine.skip_idle) return;
    if (of_ppu && (value & Ppu::kVblank)) return;  // the read has cleared it
    const Ppu& ppu = machine.state.ppu;
    const int64_t change =
        of_ppu ? ppu.earliest_status_change(machine.video_bus()) / kDotsPerCycle : kNever;
    // A whole turn is left to run, so that the flags end as they would have.
    const int64_t limit = std::min(change - (nes_py_timing() ? 0 : cycles), until - Poll::kSlowest);
    extra = idle_cycles(machine, pc - length(M), a, flags(), now(), limit);
  }

  // Shared parts of instructions

  INLINE void add(unsigned value) {
    const unsigned sum = a + value + carry;
    overflow = ((a ^ sum) & (value ^ sum) & 0x80) >> 7;
    carry = sum >> 8;
    a = result = sum & 0xff;
  }

  INLINE void compare(unsigned reg, unsigned value) {
    carry = reg >= value;
    result = (reg - value) & 0xff;
  }

  INLINE unsigned shift_left(unsigned value, unsigned bit_in) {
    carry = value >> 7;
    return value << 1 | bit_in;
  }

  INLINE unsigned shift_right(unsigned value, unsigned bit_in) {
    carry = value & 1;
    return value >> 1 | bit_in << 7;
  }

  INLINE void branch(bool taken) {
    if (!taken) return;
    const unsigned target = pc + int8_t(operand);
    --left;
    if (UNLIKELY((target ^ pc) >> 8)) left -= 1 + nes_py_timing();
    pc = target;
  }

  INLINE void interrupt(int vector, unsigned break_flag) {
    push_word(pc);
    push(flags() | break_flag);
    modes |= kNoInterrupts;
    pc = machine.peek_word(vector);
  }

  // CLI, SEI and PLP begin with this, and those that may clear the flag end with the other.
  INLINE void delay_mask() {
    if (nes_py_timing()) return;
    machine.state.latches.mask_cycle = now() + cycles;
    machine.state.latches.old_mask = modes & kNoInterrupts;
  }
  INLINE void admit_irq() {
    if (UNLIKELY(machine.irq_is_masked) && !(modes & kNoInterrupts)) end_run();
  }

  // These stores AND their value with the address's high byte plus one. On crossing a page, that
  // value takes the high byte's place.
  template <Mode M>
  INLINE void store_with_high_byte(unsigned value) {
    const unsigned base = M == IndirectY ? pointer(operand) : operand, at = address<M>(Write);
    value &= (base >> 8) + 1;
    write((base ^ at) >> 8 ? value << 8 | (at & 0xff) : at, value);
  }

  // Instructions. When one runs, pc is already past it.

#define INSTRUCTION(name) \
  template <Mode M>       \
  INLINE void name()

  INSTRUCTION(lda) { a = result = load<M>(), may_poll<M>(a); }
  INSTRUCTION(ldx) { x = result = load<M>(), may_poll<M>(x); }
  INSTRUCTION(ldy) { y = result = load<M>(), may_poll<M>(y); }
  INSTRUCTION(sta) { write(address<M>(Write), a); }
  INSTRUCTION(stx) { write(address<M>(Write), x); }
  INSTRUCTION(sty) { write(address<M>(Write), y); }
  INSTRUCTION(tax) { x = result = a; }
  INSTRUCTION(tay) { y = result = a; }
  INSTRUCTION(txa) { a = result = x; }
  INSTRUCTION(tya) { a = result = y; }
  INSTRUCTION(tsx) { x = result = sp; }
  INSTRUCTION(txs) { sp = x; }
  INSTRUCTION(pha) { push(a); }
  INSTRUCTION(pla) { a = result = pop(); }
  INSTRUCTION(php) { push(flags() | kBreak); }
  INSTRUCTION(plp) { delay_mask(), set_flags(pop()), admit_irq(); }

  INSTRUCTION(ora) { a = result = a | load<M>(); }
  INSTRUCTION(and_) { a = result = a & load<M>(); }
  INSTRUCTION(eor) { a = result = a ^ load<M>(); }
  INSTRUCTION(adc) { add(load<M>()); }
  INSTRUCTION(sbc) { add(load<M>() ^ 0xff); }
  INSTRUCTION(cmp) {
    const unsigned value = load<M>();
    compare(a, value), may_poll<M>(value);
  }
  INSTRUCTION(cpx) { compare(x, load<M>()); }
  INSTRUCTION(cpy) { compare(y, load<M>()); }
  INSTRUCTION(bit) {
    const unsigned value = load<M>();
    overflow = (value & kOverflow) != 0;
    result = value << 8 | (a & value);
    may_poll<M>(value);
  }

  INSTRUCTION(inx) { x = result = (x + 1) & 0xff; }
  INSTRUCTION(iny) { y = result = (y + 1) & 0xff; }
  INSTRUCTION(dex) { x = result = (x - 1) & 0xff; }
  INSTRUCTION(dey) { y = result = (y - 1) & 0xff; }
  INSTRUCTION(inc) { put<M>(take<M>() + 1); }
  INSTRUCTION(dec) { put<M>(take<M>() - 1); }
  INSTRUCTION(asl) { put<M>(shift_left(take<M>(), 0)); }
  INSTRUCTION(rol) { put<M>(shift_left(take<M>(), carry)); }
  INSTRUCTION(lsr) { put<M>(shift_right(take<M>(), 0)); }
  INSTRUCTION(ror) { put<M>(shift_right(take<M>(), carry)); }

  INSTRUCTION(bpl) { branch(!negative()); }
  INSTRUCTION(bmi) { branch(negative()); }
  INSTRUCTION(bvc) { branch(!overflow); }
  INSTRUCTION(bvs) { branch(overflow); }
  INSTRUCTION(bcc) { branch(!carry); }
  INSTRUCTION(bcs) { branch(carry); }
  INSTRUCTION(bne) { branch(!zero()); }
  INSTRUCTION(beq) { branch(zero()); }

  INSTRUCTION(jmp) {
    if constexpr (M == Indirect) {  // the pointer's high byte never comes from the next page
      pc = machine.peek(operand) | machine.peek((operand & 0xff00) | uint8_t(operand + 1)) << 8;
    } else {
      constexpr int kCycles = 3;
      const bool to_itself = operand == pc - length(M);
      if (UNLIKELY(to_itself) && machine.skip_idle) extra = (left - 1) / kCycles * kCycles;
      pc = operand;
    }
  }
  INSTRUCTION(jsr) { push_word(pc - 1), pc = operand; }
  INSTRUCTION(rts) { pc = pop_word() + 1; }
  INSTRUCTION(brk) { ++pc, interrupt(kIrqVector, kBreak); }
  INSTRUCTION(rti) { set_flags(pop()), pc = pop_word(), admit_irq(); }

  INSTRUCTION(clc) { carry = 0; }
  INSTRUCTION(sec) { carry = 1; }
  INSTRUCTION(clv) { overflow = 0; }
  INSTRUCTION(cli) { delay_mask(), modes &= ~kNoInterrupts, admit_irq(); }
  INSTRUCTION(sei) { delay_mask(), modes |= kNoInterrupts; }
  INSTRUCTION(cld) { modes &= ~kDecimal; }
  INSTRUCTION(sed) { modes |= kDecimal; }
  INSTRUCTION(nop) {}

  // Unofficial instructions, most of which are two official ones at once.

  INSTRUCTION(slo) { a = result = a | put<M>(shift_left(take<M>(), 0)); }
  INSTRUCTION(rla) { a = result = a & put<M>(shift_left(take<M>(), carry)); }
  INSTRUCTION(sre) { a = result = a ^ put<M>(shift_right(take<M>(), 0)); }
  INSTRUCTION(rra) { add(put<M>(shift_right(take<M>(), carry))); }
  INSTRUCTION(dcp) { compare(a, put<M>(take<M>() - 1)); }
  INSTRUCTION(isc) { add(put<M>(take<M>() + 1) ^ 0xff); }
  INSTRUCTION(sax) { write(address<M>(Write), a & x); }
  INSTRUCTION(lax) { a = x = result = load<M>(); }
  INSTRUCTION(las) { a = x = sp = result = sp & load<M>(); }
  INSTRUCTION(anc) { and_<M>(), carry = a >> 7; }
  INSTRUCTION(alr) { a = result = shift_right(a & load<M>(), 0); }
  INSTRUCTION(arr) {
    a = result = shift_right(a & load<M>(), carry);
    carry = a >> 6 & 1, overflow = carry ^ (a >> 5 & 1);
  }
  INSTRUCTION(axs) { compare(a & x, load<M>()), x = result; }
  INSTRUCTION(ign) { load<M>(); }
  // These vary from chip to chip.
  INSTRUCTION(xaa) { a = result = x & load<M>(); }
  INSTRUCTION(sha) { store_with_high_byte<M>(a & x); }
  INSTRUCTION(shx) { store_with_high_byte<M>(x); }
  INSTRUCTION(shy) { store_with_high_byte<M>(y); }
  INSTRUCTION(tas) { sp = a & x, store_with_high_byte<M>(sp); }

  Machine& machine;
  uint8_t* const ram;
  int64_t until;
  int cycles, extra;  // the current instruction's usual count, and what it takes beyond that
  unsigned operand, modes;
};

// Each opcode ends in its own jump to the next, which the host predicts better than one switch.
// With a translation, it hands over to that instead, and does only what that leaves.
template <bool kTranslated>
void interpret(Machine& machine, int64_t until) {
  static const void* const kOpcodes[256] = {
#define OP(code, name, mode, cycles) &&op_##code,
#define UNOFFICIAL OP
#define JAM(code) &&jam,
#include "nes/opcodes.def"
#undef OP
#undef JAM
  };
  Core<kTranslated> core(machine, until);

#define DISPATCH                           \
  if (UNLIKELY(core.left <= 0)) goto done; \
  goto* kOpcodes[core.fetch()];
#define OP(code, name, mode, count)    \
  op_##code : core.pc += length(mode); \
  core.cycles = count, core.extra = 0; \
  core.template name<mode>();          \
  core.left -= count + core.extra;     \
  if (kTranslated) goto hand_over;     \
  DISPATCH
#define JAM(code)

hand_over:
  if (kTranslated) {
    static_cast<Registers&>(core) = machine.translation->run(core, machine, core.until);
    core.end_run_to_replan();
  }
  DISPATCH;
#include "nes/opcodes.def"

jam:
  machine.state.cpu.jammed = 1;
done:
  core.store();
}

}  // namespace

void Machine::run_cpu(int64_t until) {
  if (state.cpu.jammed) return;
  translation ? interpret<true>(*this, until) : interpret<false>(*this, until);
}

void Machine::interrupt(Vector vector) {
  if (state.cpu.jammed) return;
  Core<false> core(*this, state.cpu.cycle);
  core.interrupt(vector, 0);
  core.left -= kInterruptCycles;
  core.store();
}

}  // namespace nes
