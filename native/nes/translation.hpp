// The cartridge's program, translated to x86-64 or AArch64 as it is loaded.
//
// This is only a short cut. The translated code does the common instructions, cycle for cycle as
// the interpreter would. It returns just before any other, and a little before the end of the run.
// Where it can't be had (another processor, or a system that forbids new code), the interpreter
// does everything.
#pragma once

#include <memory>
#include <vector>

#include "nes/cartridge.hpp"
#include "nes/machine.hpp"
#include "nes/opcodes.hpp"

// The translated code has one way of calling and being called, whatever the system's own is.
#if defined(_WIN32) && defined(__x86_64__)
#define TRANSLATED_ABI __attribute__((sysv_abi))
#else
#define TRANSLATED_ABI
#endif

namespace nes {

class Translation {
 public:
  // Null where it can't be had. The cartridge must outlive it.
  static std::unique_ptr<Translation> make(const Cartridge& cartridge, bool nes_py_timing);

  // What the code is given. `until` is the cycle at which the run ends.
  struct Context {
    Registers registers;
    Machine& machine;
    int64_t until;
  };

  Registers run(Registers registers, Machine& machine, int64_t until) const {
    Context context{registers, machine, until};
    reinterpret_cast<Entry>(code_.get())(machine.state.ram, program_, entries_.data(), &context);
    return context.registers;
  }

 private:
  using Entry = void(TRANSLATED_ABI*)(uint8_t* ram, const uint8_t* program,
                                      const void* const* entries, Context*);

  Translation() = default;

  std::shared_ptr<uint8_t> code_;
  const uint8_t* program_;
  std::vector<const void*> entries_;  // the code for each address
};

}  // namespace nes
