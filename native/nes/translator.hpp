// Turns a stretch of a cartridge's program into machine code. translation.hpp says what for.
#pragma once

#include <cstdint>
#include <vector>

#include "nes/machine.hpp"
#include "nes/opcodes.hpp"

// The translated code has one way of calling and being called, whatever the system's own is.
#if defined(_WIN32) && defined(__x86_64__)
#define TRANSLATED_ABI __attribute__((sysv_abi))
#else
#define TRANSLATED_ABI
#endif

namespace nes {

#if defined(__aarch64__) || defined(__x86_64__)
constexpr bool kHostIsKnown = true;
#else
constexpr bool kHostIsKnown = false;
#endif

constexpr int kAddresses = 0x10100;  // a branch or an index may reach past the last

// How code finds its way about a program that is switched. There is an item for each 8 KB of
// addresses: the place of their bytes or of their entries, less the first address. So the whole
// address indexes it. Bytes are 0 where the interpreter must make the access.
struct Pages {
  static constexpr int kCount = kAddresses / kProgramBank + 1;

  uintptr_t readable[kCount], writable[kCount], entries[kCount];
};

// What translated code is given.
struct Context {
  explicit Context(Machine& machine) : machine(machine) {}

  Registers registers;
  int64_t until;
  Machine& machine;
  bool has_pages = false;
  uint8_t banks[4];  // that the pages are of
  Pages pages;
};

// For a program that is not switched, `memory` is its bytes and `entries` has the code for every
// address. For one that is, they are the Pages and their `entries`.
using Entrance = void(TRANSLATED_ABI*)(uint8_t* ram, const void* memory, const void* entries,
                                       Context*);

struct MachineCode {
  std::vector<uint8_t> bytes;  // which begin with an Entrance
  std::vector<int> entries;    // where the code for each address of the stretch begins
  int exit;                    // the entry of any address that has no code
};

// Of the `size` bytes that the CPU sees from `start` on.
MachineCode translate(const Cartridge& cartridge, const uint8_t* bytes, int start, int size);

}  // namespace nes
