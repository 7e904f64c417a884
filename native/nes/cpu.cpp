// The 6502, run by instruction. As in nes-py, an instruction takes effect on its first cycle.
#include <algorithm>
#include <cstring>

#include "nes/machine.hpp"
#include "nes/opcodes.hpp"
#include "nes/translation.hpp"

// The registers stay in the host's registers only if every method of Core is inlined.
#define INLINE inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

namespace nes {
namespace {

constexpr int kNmiVector = 0xfffa, kBreakVector = 0xfffe, kInterruptCycles = 7;

enum Flag : unsigned {
  kCarry = 0x01,
  kZero = 0x02,
  kNoInterrupts = 0x04,
  kDecimal = 0x08,
  kBreak = 0x10,
  kAlwaysSet = 0x20,
  kOverflow = 0x40,
  kNegative = 0x80,
};

constexpr bool in_zero_page(Mode mode) { return mode >= ZeroPage && mode <= ZeroPageY; }

// The CPU has just read `status` from the PPU at `cycle`, and goes on at `pc`. If that is in a loop
// of LDA $2002, AND #bits, BEQ or BNE, returns the cycles of the turns that must read the same.
int idle_polling_cycles(const Machine& machine, int pc, int status, int64_t cycle, int64_t until) {
  constexpr int kAndImmediate = 0x29, kBne = 0xd0, kBeq = 0xf0, kBackToLoad = 0xf9, kPeriod = 9;
  const int loops_on = status & machine.peek(pc + 1) ? kBne : kBeq;
  const bool polling = machine.peek(pc) == kAndImmediate && machine.peek(pc + 2) == loops_on &&
                       machine.peek(pc + 3) == kBackToLoad && (pc - 3) >> 8 == (pc + 4) >> 8;
  if (!polling || (status & Ppu::kVblank)) return 0;
  const int64_t change = machine.state.ppu.earliest_status_change() / kDotsPerCycle;
  return (std::min(change, until) - 1 - cycle) / kPeriod * kPeriod;
}

// A working copy of the registers, with the instructions as methods.
struct Core : Registers {
  INLINE Core(Machine& machine, int64_t until)
      : machine(machine),
        ram(machine.state.ram),
        program(machine.cartridge.program.data()),
        until(until) {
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
    if (LIKELY(pc - Cartridge::kProgramStart < 0x8000 - 2)) {  // or the operand may wrap
      std::memcpy(bytes, program + (pc - Cartridge::kProgramStart), 4);
      operand = bytes[1] | bytes[2] << 8;
      return bytes[0];
    }
    pc &= 0xffff;
    operand = machine.peek_word(pc + 1);
    return machine.peek(pc);
  }

  INLINE unsigned read(unsigned at) {
    if (LIKELY(at < kRamEnd)) return ram[at % kRamSize];
    if (LIKELY(at >= Cartridge::kProgramStart)) return program[at - Cartridge::kProgramStart];
    return machine.read_io(at, now());
  }

  INLINE void write(unsigned at, unsigned value) {
    if (LIKELY(at < kRamEnd)) {
      ram[at % kRamSize] = value;
    } else {
      left -= machine.write_io(at, value, now());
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

  INLINE unsigned indexed(unsigned base, unsigned index, int crossing_cycles) {
    extra = (((base & 0xff) + index) >> 8) * crossing_cycles;
    return (base + index) & 0xffff;
  }

  template <Mode M>
  INLINE unsigned address(int crossing_cycles) {
    if constexpr (M == ZeroPage) return operand & 0xff;
    if constexpr (M == ZeroPageX) return (operand + x) & 0xff;
    if constexpr (M == ZeroPageY) return (operand + y) & 0xff;
    if constexpr (M == IndirectX) return pointer(operand + x);
    if constexpr (M == IndirectY) return indexed(pointer(operand), y, crossing_cycles);
    if constexpr (M == AbsoluteX) return indexed(operand, x, crossing_cycles);
    if constexpr (M == AbsoluteY) return indexed(operand, y, crossing_cycles);
    return operand;
  }

  template <Mode M>
  INLINE unsigned load() {
    if constexpr (M == Immediate) return operand & 0xff;
    if constexpr (in_zero_page(M)) return ram[address<M>(1)];
    return read(address<M>(1));
  }

  // A read-modify-write is take, then put.
  template <Mode M>
  INLINE unsigned take() {
    if constexpr (M == Accumulator) return a;
    operand = address<M>(machine.options.nes_py_timing);
    return in_zero_page(M) ? ram[operand] : read(operand);
  }

  template <Mode M>
  INLINE void put(unsigned value) {
    result = value & 0xff;
    if constexpr (M == Accumulator) {
      a = result;
    } else {
      write(operand, result);
    }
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
    if (UNLIKELY((target ^ pc) >> 8)) left -= 1 + machine.options.nes_py_timing;
    pc = target;
  }

  INLINE void interrupt(int vector, unsigned break_flag) {
    push_word(pc);
    push(flags() | break_flag);
    modes |= kNoInterrupts;
    pc = machine.peek_word(vector);
  }

  // Instructions. When one runs, pc is already past it.

#define INSTRUCTION(name) \
  template <Mode M>       \
  INLINE void name()

  INSTRUCTION(lda) {
    a = result = load<M>();
    if (M == Absolute && UNLIKELY(operand == kPpuStatus) && machine.options.skip_idle) {
      extra = idle_polling_cycles(machine, pc, a, now(), until);
    }
  }
  INSTRUCTION(ldx) { x = result = load<M>(); }
  INSTRUCTION(ldy) { y = result = load<M>(); }
  INSTRUCTION(sta) { write(address<M>(0), a); }
  INSTRUCTION(stx) { write(address<M>(0), x); }
  INSTRUCTION(sty) { write(address<M>(0), y); }
  INSTRUCTION(tax) { x = result = a; }
  INSTRUCTION(tay) { y = result = a; }
  INSTRUCTION(txa) { a = result = x; }
  INSTRUCTION(tya) { a = result = y; }
  INSTRUCTION(tsx) { x = result = sp; }
  INSTRUCTION(txs) { sp = x; }
  INSTRUCTION(pha) { push(a); }
  INSTRUCTION(pla) { a = result = pop(); }
  INSTRUCTION(php) { push(flags() | kBreak); }
  INSTRUCTION(plp) { set_flags(pop()); }

  INSTRUCTION(ora) { a = result = a | load<M>(); }
  INSTRUCTION(and_) { a = result = a & load<M>(); }
  INSTRUCTION(eor) { a = result = a ^ load<M>(); }
  INSTRUCTION(adc) { add(load<M>()); }
  INSTRUCTION(sbc) { add(load<M>() ^ 0xff); }
  INSTRUCTION(cmp) { compare(a, load<M>()); }
  INSTRUCTION(cpx) { compare(x, load<M>()); }
  INSTRUCTION(cpy) { compare(y, load<M>()); }
  INSTRUCTION(bit) {
    const unsigned value = load<M>();
    overflow = (value & kOverflow) != 0;
    result = value << 8 | (a & value);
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
      if (UNLIKELY(to_itself) && machine.options.skip_idle) extra = (left - 1) / kCycles * kCycles;
      pc = operand;
    }
  }
  INSTRUCTION(jsr) { push_word(pc - 1), pc = operand; }
  INSTRUCTION(rts) { pc = pop_word() + 1; }
  INSTRUCTION(brk) { ++pc, interrupt(kBreakVector, kBreak); }
  INSTRUCTION(rti) { set_flags(pop()), pc = pop_word(); }

  INSTRUCTION(clc) { carry = 0; }
  INSTRUCTION(sec) { carry = 1; }
  INSTRUCTION(clv) { overflow = 0; }
  INSTRUCTION(cli) { modes &= ~kNoInterrupts; }
  INSTRUCTION(sei) { modes |= kNoInterrupts; }
  INSTRUCTION(cld) { modes &= ~kDecimal; }
  INSTRUCTION(sed) { modes |= kDecimal; }
  INSTRUCTION(nop) {}

  Machine& machine;
  uint8_t* const ram;
  const uint8_t* const program;
  const int64_t until;
  int extra;  // cycles that the current instruction takes beyond its usual count
  unsigned operand, modes;
};

// Each opcode ends in its own jump to the next, which the host predicts better than one switch.
// With a translation, it hands over to that instead, and does only what that leaves.
template <bool kTranslated>
void interpret(Machine& machine, int64_t until) {
  static const void* const kOpcodes[256] = {
#define OP(code, name, mode, cycles) &&op_##code,
#define JAM(code) &&jam,
#include "nes/opcodes.def"
#undef OP
#undef JAM
  };
  Core core(machine, until);

#define DISPATCH                           \
  if (UNLIKELY(core.left <= 0)) goto done; \
  goto* kOpcodes[core.fetch()];
#define OP(code, name, mode, cycles)   \
  op_##code : core.pc += length(mode); \
  core.extra = 0;                      \
  core.name<mode>();                   \
  core.left -= cycles + core.extra;    \
  if (kTranslated) goto hand_over;     \
  DISPATCH
#define JAM(code)

hand_over:
  if (kTranslated) {
    static_cast<Registers&>(core) = machine.translation->run(core, machine, until);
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

void Machine::take_nmi() {
  if (state.cpu.jammed) return;
  Core core(*this, state.cpu.cycle);
  core.interrupt(kNmiVector, 0);
  core.left -= kInterruptCycles;
  core.store();
}

}  // namespace nes
