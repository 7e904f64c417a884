// How translated code finds its way about a program that is switched.
#pragma once

#include <cstdint>

#include "nes/banks.hpp"

namespace nes {

constexpr int kAddresses = 0x10100;  // a branch or an index may reach past the last

// There is an item for each 8 KB of addresses: the place of their bytes or of their entries, less
// the first address. So the whole address indexes it.
struct Pages {
  static constexpr int kCount = kAddresses / kProgramBank + 1;

  Pages() {}  // which leaves the tables unset, since most machines never need them

  uintptr_t readable[kCount], writable[kCount];  // 0 where the interpreter must make the access
  uintptr_t entries[kCount];
  uint8_t banks[4];  // that they are of
  bool ready = false;
};

}  // namespace nes
