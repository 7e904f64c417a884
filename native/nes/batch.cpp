#include "nes/batch.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "pool.hpp"

namespace nes {

Batch::Batch(const Program& program, int size, int threads, bool skip_idle, bool translate)
    : cartridge_(program.cartridge),
      translation_(translate ? program.translation.get() : nullptr),
      options_{skip_idle},
      threads_(threads),
      states_(size) {
  for (State& state : states_) Machine{cartridge_, translation_, options_, state}.power_on();
}

bool Batch::watch_fires(const State& state) const {
  return std::any_of(watches_.begin(), watches_.end(),
                     [&](const Watch& watch) { return watch.values[state.ram[watch.address]]; });
}

bool Batch::run(const uint8_t* buttons, int frames, int32_t* played, bool* stopped) {
  pool::run(threads_, size(), [&](int i) {
    State& state = states_[i];
    Machine machine{cartridge_, translation_, options_, state};
    int frame = std::max(played[i], 0);
    bool fired = false;
    while (frame < frames && !fired) {
      machine.run_frame(buttons[size_t(i) * frames + frame++]);
      state.tracked = track(cartridge_, state.ppu.finished, marks_, state.tracked);
      fired = watch_fires(state);
    }
    played[i] = frame;
    stopped[i] = fired;
  });
  for (const State& state : states_) {
    if (!state.cpu.jammed) continue;
    char message[80];
    std::snprintf(message, sizeof message, "it runs into an unknown opcode at $%04X", state.cpu.pc);
    throw std::runtime_error(message);
  }
  return std::any_of(stopped, stopped + size(), [](bool fired) { return fired; });
}

void Batch::draw_rgb(const uint8_t* rgb, bool torn, uint8_t* out) {
  const size_t bytes = kHeight * kWidth * 3;
  pool::run(threads_, size(), [&](int i) {
    const Ppu& ppu = states_[i].ppu;
    nes::draw_rgb(cartridge_, ppu.finished, rgb, out + i * bytes);
    if (!torn) return;
    const int drawn = ppu.pixels_drawn(states_[i].frames * kCyclesPerFrame * kDotsPerCycle);
    nes::draw_rgb(cartridge_, ppu.live, rgb, out + i * bytes, drawn);
  });
}

void Batch::draw_small(const uint8_t* shades, int top, uint8_t* out) {
  const size_t bytes = (kHeight - top) * kWidth / (kShrink * kShrink);
  pool::run(threads_, size(), [&](int i) {
    nes::draw_small(cartridge_, states_[i].ppu.finished, shades, top, out + i * bytes);
  });
}

void Batch::draw_window(const uint8_t* shades, Window window, uint8_t* out) {
  const size_t bytes = window.bytes();
  pool::run(threads_, size(), [&](int i) {
    nes::draw_window(cartridge_, states_[i].ppu.finished, shades, window, out + i * bytes);
  });
}

void Batch::draw_tracked(const uint8_t* shades, Window window, uint8_t* out) {
  const size_t bytes = window.bytes();
  pool::run(threads_, size(), [&](int i) {
    const State& state = states_[i];
    draw_around(cartridge_, state.ppu.finished, shades, window, state.tracked, out + i * bytes);
  });
}

}  // namespace nes
