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
  Registers run(Registers registers, int64_t until, Context& context) const {
    context.registers = registers, context.until = until;
    uint8_t* const ram = context.machine.state.ram;
    if (banks_.empty()) {
      enter_(ram, cartridge_.program.data(), fixed_.entries.data(), &context);
    } else {
      follow_banks(context);
      enter_(ram, &context.pages, context.pages.entries, &context);
    }
    return context.registers;
  }

 private:
  struct Unit {
    std::shared_ptr<uint8_t> code;
    std::vector<const void*> entries;  // the code for each of its addresses
  };

  explicit Translation(const Cartridge& cartridge) : cartridge_(cartridge) {}

  void follow_banks(Context& context) const;
  const Unit* translate_bank(int slot, int bank) const;

  const Cartridge& cartridge_;
  // A program that is not switched. Of one that is, only the way in and a page of ways out.
  Unit fixed_;
  Entrance enter_;
  mutable std::vector<std::atomic<const Unit*>> banks_;  // by bank and slot; null until it is run
  mutable std::deque<Unit> units_;
  mutable std::mutex translating_;
};

}  // namespace nes
