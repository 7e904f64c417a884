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

// What translated code is given.
struct Context {
  Registers registers;
  int64_t until;
  Machine& machine;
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
