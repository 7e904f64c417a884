// The cartridge's program, translated to x86-64 as it is loaded.
//
// This is only a short cut. The translated code does the common instructions that touch nothing
// but RAM and ROM, cycle for cycle as the interpreter would. It returns just before any other, and
// before one that would reach the end of the run. Where it can't be had (another processor, or a
// system that forbids new code), the interpreter does everything.
#pragma once

#include <memory>
#include <vector>

#include "nes/cartridge.hpp"
#include "nes/opcodes.hpp"

namespace nes {

class Translation {
 public:
  // Null where it can't be had. The cartridge must outlive it.
  static std::unique_ptr<Translation> make(const Cartridge& cartridge, bool nes_py_timing);
  ~Translation();

  void run(Registers& registers, uint8_t* ram) const {
    reinterpret_cast<Entry>(code_)(ram, program_, entries_.data(), &registers);
  }

 private:
  using Entry = void (*)(uint8_t* ram, const uint8_t* program, const void* const* entries,
                         Registers*);

  Translation() = default;
  Translation(const Translation&) = delete;

  void* code_;
  size_t size_;
  const uint8_t* program_;
  std::vector<const void*> entries_;  // the code for each address of the program
};

}  // namespace nes
