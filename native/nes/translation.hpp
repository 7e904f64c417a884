// The cartridge's program, translated to x86-64 or AArch64.
//
// This is only a short cut. The translated code does the common instructions, cycle for cycle as
// the interpreter would. It returns just before any other, and a little before the end of the run.
// Where it can't be had (another processor, or a system that forbids new code), the interpreter
// does everything.
//
// A program that no mapper switches is translated whole, as it is loaded. Any other is translated
// a bank at a time, when a machine first runs that bank at that address.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "nes/translator.hpp"

namespace nes {

class Translation {
 public:
  // Null where it can't be had. The cartridge must outlive it.
  static std::unique_ptr<Translation> make(const Cartridge& cartridge);

  // Any number of threads may run it at once. `until` is the cycle at which the run ends.
  Registers run(Registers registers, Machine& machine, int64_t until) const {
    Context context{registers, until, machine};
    if (program_) {
      enter_(machine.state.ram, program_, fixed_.entries.data(), &context);
    } else {
      prepare_pages(machine, registers.pc & 0xffff);
      enter_(machine.state.ram, &machine.pages, machine.pages.entries, &context);
    }
    return context.registers;
  }

  // Brings a machine's Pages up to date with its mapper.
  void follow_banks(Machine& machine) const;

 private:
  struct Unit {
    std::shared_ptr<uint8_t> code;
    std::vector<const void*> entries;  // the code for each of its addresses
  };

  explicit Translation(const Cartridge& cartridge) : cartridge_(cartridge) {}

  uintptr_t way_out(int page) const;
  void prepare_pages(Machine& machine, int pc) const;
  void map_slot(Pages& pages, int slot, int bank) const;
  void translate_bank(int slot, int bank) const;

  const Cartridge& cartridge_;
  // A program that is not switched. Of one that is, only the way in and a page of ways out.
  Unit fixed_;
  const uint8_t* program_ = nullptr;  // unless it is switched
  Entrance enter_;
  mutable std::vector<std::atomic<const Unit*>> banks_;  // by bank and slot; null until it is run
  mutable std::deque<Unit> units_;
  mutable std::mutex translating_;
};

}  // namespace nes
