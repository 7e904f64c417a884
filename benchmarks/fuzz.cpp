// Feeds the core made-up ROMs and states, for benchmarks/fuzz.py to run under the sanitisers.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "nes/batch.hpp"
#include "nes/snapshot.hpp"

namespace {

std::mt19937 generator;

int below(int count) { return generator() % count; }
int any_of(const std::vector<int>& choices) { return choices[below(choices.size())]; }
char any_byte() { return below(3) ? below(256) : any_of({0, 1, 0x7f, 0x80, 0xf0, 0xff}); }

std::string noise(size_t size) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = generator();
  return bytes;
}

const std::vector<int> kOpcodes = {
#define OP(code, ...) code,
#define UNOFFICIAL OP
#define JAM(code)
#include "nes/opcodes.def"
};

bool halts(int byte) { return (byte & 0x0f) == 2 && byte != 0xa2; }  // or nearly

// Any instruction at all, or one that works a device. Few bytes would halt the processor.
std::string made_up_program(size_t size) {
  std::string program;
  const auto safe = [](int byte) { return char(halts(byte & 0xff) ? byte + 1 : byte); };
  const auto absolute = [&](int opcode, int address) {
    program += {char(opcode), char(address), safe(address >> 8)};
  };
  while (program.size() < size) {
    const int device = any_of({0x2000 + below(8), 0x2000 + below(8), 0x4000 + below(0x18), 0x4015,
                               0x5f00 + below(0x2200), 0x8000 + below(4) * 0x2000 + below(2)});
    const int kind = below(40);
    if (kind < 24) {
      program += {'\xa9', safe(any_byte())};
      absolute(any_of({0x8d, 0x8d, 0x8d, 0x8d, 0x9d, 0xad, 0xbd, 0xb9, 0xee, 0x2c}), device);
    } else if (kind < 26) {
      absolute(any_of({0x20, 0x4c}), 0x8000 + below(0x80) * 0x100);
    } else if (kind < 27) {  // a poll
      absolute(any_of({0xad, 0x2c}), any_of({0x2002, below(8) * 0x100}));
      program += {char(0x10 + below(8) * 0x20), '\xfb'};
    } else {
      program += {char(any_of(kOpcodes)), safe(below(256)), safe(below(256))};
    }
    while (program.size() % 0x100 > 0xf8) program += '\xea';  // so that a page begins cleanly
  }
  program.resize(size);
  for (size_t end = 0x2000; end <= size; end += 0x2000) {
    program.replace(end - 6, 6, {0, '\xe1', 0, '\xe4', 0, '\xf0'});
  }
  return program;
}

std::string made_up_rom() {
  const int mapper = any_of({0, 1, 2, 3, 4, 4, 7});
  const int program = 1 + below(mapper == 0 || mapper == 3 ? 2 : 5), patterns = below(4);
  std::string rom = "NES\x1a";
  rom +=
      {char(program), char(patterns), char(mapper << 4 | any_of({0, 1, 1, 8})), char(8 * below(2))};
  rom += {char(below(3) << 4), 0, 0, 0, 0, 0, 0, 0};
  return rom + made_up_program(program * 0x4000) + noise(patterns * 0x2000);
}

void damage(std::string& bytes, size_t first, size_t count) {
  for (int times = 1 + below(3); times--;) bytes[first + below(count)] = any_byte();
}

void fail(const std::string& fault) {
  std::fprintf(stderr, "\n%s.\n", fault.c_str()), std::exit(1);
}

// Returns whether the processor is still running.
bool run_and_draw(nes::Batch& batch, uint8_t buttons) {
  static uint8_t colours[nes::kColours * 3], picture[nes::kHeight * nes::kWidth * 3];
  int32_t played = 0;
  bool stopped;
  try {
    batch.run(&buttons, 1, &played, &stopped);
  } catch (const std::runtime_error&) {
    return false;
  }
  if (below(4) == 0) batch.draw_rgb(batch.all(), colours, true, picture);
  return true;
}

struct Tally {
  int refused = 0, accepted = 0;

  template <class Attempt>
  void count(Attempt attempt) {
    try {
      attempt(), ++accepted;
    } catch (const std::invalid_argument&) {
      ++refused;
    }
  }
  void print(const char* name) const { std::printf("| %s | %d | %d |\n", name, refused, accepted); }
} roms, states, parts;
int frames = 0;

// Two machines, with the short cuts and without, which must keep the same bytes.
class Pair {
 public:
  explicit Pair(const nes::Program& program)
      : cartridge_(program.cartridge),
        fast_(program, 1, 1, true, true),
        plain_(program, 1, 1, false, false) {
    plain_.listen(0);
  }

  void load(const std::string& bytes) {
    nes::check_state(bytes, cartridge_);
    fast_.load(0, {bytes, nullptr}), plain_.load(0, {bytes, nullptr});
  }

  void play(int count) {
    for (bool running = true; running && count--; ++frames) {
      const uint8_t buttons = generator();
      running = run_and_draw(fast_, buttons), run_and_draw(plain_, buttons);
      plain_.heard(0);
      const std::string ours = fast_.save(0).bytes, expected = plain_.save(0).bytes;
      const size_t same =
          std::mismatch(ours.begin(), ours.end(), expected.begin()).first - ours.begin();
      if (same < ours.size())
        fail("A short cut changed byte " + std::to_string(same) + " of the state");
      if (running) last_ = ours;
    }
  }

  const std::string& last_state() const { return last_; }

 private:
  const nes::Cartridge& cartridge_;
  nes::Batch fast_, plain_;
  std::string last_ = fast_.save(0).bytes;
};

// Most of a state is plain memory, so this aims at the registers and clocks between.
void damage_state(std::string& bytes) {
  const size_t board_registers =
      offsetof(nes::State, board) + offsetof(nes::Board, banks_from_line);
  const size_t ppu_registers = offsetof(nes::State, ppu) + offsetof(nes::Ppu, event_dot);
  switch (below(8)) {
    case 0:
      return bytes.resize(below(2 * bytes.size()));
    case 1:
      return damage(bytes, nes::kRamSize, offsetof(nes::State, ppu) - nes::kRamSize);
    case 2:
      bytes.replace(offsetof(nes::State, ppu), 2 * sizeof(nes::Scene),
                    noise(2 * sizeof(nes::Scene)));
      return;
    case 3:
      return damage(bytes, 0, bytes.size());
    default:
      return damage(bytes, ppu_registers,
                    std::min(board_registers + 18, bytes.size()) - ppu_registers);
  }
}

std::string state_from_made_up_parts(const nes::Cartridge& cartridge) {
  const std::string bytes = noise(0x4000);
  const auto memory = [&](int size) {
    return std::string_view(bytes).substr(0, below(20) ? size : below(2 * size));
  };
  nes::Parts parts{memory(0x800),  memory(0x2000),
                   memory(0x2000), memory(any_of({0x800, 0x800, 0x1000})),
                   memory(32),     memory(256)};
  for (uint16_t* word : {&parts.address, &parts.next_address, &parts.sample_bytes})
    *word = generator();
  parts.pc = 0x8000 + below(0x80) * 0x100;
  for (uint8_t* byte : {&parts.sp, &parts.flags, &parts.overshoot, &parts.control, &parts.mask,
                        &parts.status, &parts.sprite_address, &parts.fine_x, &parts.second_write,
                        &parts.odd_frame, &parts.irq_counter, &parts.lengths[below(4)]}) {
    *byte = any_byte();
  }
  for (int count = below(30); count--;) {
    const int address = below(2) ? 0x4000 + below(0x18) : 0x8000 + below(0x8000);
    parts.writes.emplace_back(below(100) ? address : generator(), any_byte());
  }
  const auto state = std::make_unique<nes::State>();
  nes::Machine machine{cartridge, nullptr, *state};
  nes::set_from_parts(machine, parts);
  return {reinterpret_cast<const char*>(state.get()), nes::state_size(cartridge)};
}

void require_loads(Pair& pair, const std::string& bytes) {
  try {
    pair.load(bytes);
  } catch (const std::invalid_argument& error) {
    fail(error.what());  // a state that the core made itself
  }
}

void try_states(const nes::Program& program) {
  Pair pair(program);
  pair.play(10);
  const std::string good = pair.last_state();
  require_loads(pair, good);
  for (int i = 0; i < 30; ++i) {
    std::string bytes = good;
    damage_state(bytes);
    states.count([&] { pair.load(bytes), pair.play(2); });
  }
  for (int i = 0; i < 10; ++i) {
    parts.count([&] {
      require_loads(pair, state_from_made_up_parts(program.cartridge));
      pair.play(3);
      require_loads(pair, pair.last_state());
    });
  }
}

void try_rom(const std::string& rom, bool nes_py_timing) {
  // An exact copy, so that the sanitiser sees any read past its end.
  const std::vector<char> file(rom.begin(), rom.end());
  roms.count([&] {
    const nes::Program program({file.data(), file.size()}, nes_py_timing);
    try_states(program);
  });
}

}  // namespace

// Takes the first seed and the number of them.
int main(int, char** arguments) {
  const int first = std::atoi(arguments[1]), count = std::atoi(arguments[2]);
  for (int seed = first; seed < first + count; ++seed) {
    std::fprintf(stderr, "Seed %d\r", seed);
    generator.seed(seed);
    std::string rom = made_up_rom();
    try_rom(rom, false);
    try_rom(rom, true);
    damage(rom, 3, 13);
    try_rom(rom, false);
    rom.resize(below(2) ? below(32) : below(2 * rom.size()));
    try_rom(rom, false);
  }
  std::printf("| made up | refused | run |\n|---|---|---|\n");
  roms.print("ROMs"), states.print("states"), parts.print("states from parts");
  std::printf("\nNo fault in %d frames, each with the short cuts and without.\n", frames);
}
