// What a machine can do with no player: write to its RAM, and wait on what the game writes there.
// An address here is an offset into the State: RAM comes first, and work RAM lies further on.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace nes {

// A breakpoint on RAM: it fires while the address holds one of these values.
struct Watch {
  int address;
  std::array<bool, 256> values;
};

inline bool any_fires(const std::vector<Watch>& watches, const uint8_t* ram) {
  return std::any_of(watches.begin(), watches.end(),
                     [&](const Watch& watch) { return watch.values[ram[watch.address]]; });
}

struct Poke {
  int address;
  uint8_t value;
};

// One part of a script. `Wait` in mario/nes/console.py describes the fields.
struct Wait {
  int frames;
  std::vector<Poke> first, held;
  std::vector<Watch> during, until;

  bool is_over(const uint8_t* ram) const {
    return any_fires(until, ram) || (!during.empty() && !any_fires(during, ram));
  }
};

struct Script {
  std::vector<Wait> waits;

  template <class RunFrame>
  void follow(uint8_t* ram, RunFrame run_frame) const {
    for (const Wait& wait : waits) {
      for (const auto& [address, value] : wait.first) ram[address] = value;
      for (int frame = 0; frame < wait.frames && !wait.is_over(ram); ++frame) {
        for (const auto& [address, value] : wait.held) ram[address] = value;
        run_frame();
      }
    }
  }
};

}  // namespace nes
