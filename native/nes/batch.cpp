#include "nes/batch.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "pool.hpp"

namespace nes {
namespace {

// A job can't throw, so it leaves word of a jammed processor here.
class Jams {
 public:
  void look_at(const Cpu& cpu) {
    if (cpu.jammed) address_ = cpu.pc;
  }

  void report() const {
    if (address_ < 0) return;
    char message[80];
    std::snprintf(message, sizeof message, "it runs into an unknown opcode at $%04X", +address_);
    throw std::runtime_error(message);
  }

 private:
  std::atomic<int> address_{-1};
};

}  // namespace

Batch::Batch(const Program& program, int size, int threads, bool skip_idle, bool translate)
    : translate_(translate),
      options_{skip_idle},
      threads_(threads),
      machines_(size, Snapshot{{}, std::make_shared<GamePak>(GamePak{program, {}})}),
      all_(size),
      sound_logs_(size) {
  std::iota(all_.begin(), all_.end(), 0);
  for (int index : all_) power_on(index);
}

void Batch::load(int index, const Snapshot& snapshot) {
  state(index) = snapshot.state;
  if (snapshot.pak) insert(index, snapshot.pak);
}

Machine Batch::machine(int index) {
  auto& [state, pak] = machines_.at(index);
  SoundLog* const log = sound_logs_[index] ? &*sound_logs_[index] : nullptr;
  const auto* translation = translate_ && !log ? pak->program.translation.get() : nullptr;
  const uint8_t* expansion = pak->expansion.empty() ? nullptr : pak->expansion.data();
  return {pak->program.cartridge, translation, options_, state, expansion, log};
}

std::vector<SoundEvent> Batch::heard(int index) {
  std::optional<SoundLog>& log = sound_logs_.at(index);
  return log ? std::exchange(log->events, {}) : std::vector<SoundEvent>{};
}

void Batch::run_frame(Machine& machine, uint8_t buttons) const {
  State& state = machine.state;
  machine.run_frame(buttons);
  state.tracked = track(machine.cartridge, state.ppu.finished, marks_, state.tracked);
}

bool Batch::run(const uint8_t* buttons, int frames, int32_t* played, bool* stopped) {
  Jams jams;
  pool::run(threads_, size(), [&](int i) {
    Machine machine = this->machine(i);
    int frame = std::max(played[i], 0);
    bool fired = false;
    while (frame < frames && !fired) {
      run_frame(machine, buttons[size_t(i) * frames + frame++]);
      fired = any_fires(watches_, machine.state.ram);
    }
    played[i] = frame;
    stopped[i] = fired;
    jams.look_at(machine.state.cpu);
  });
  jams.report();
  return std::any_of(stopped, stopped + size(), [](bool fired) { return fired; });
}

void Batch::perform(const Machines& machines, const std::vector<const Script*>& scripts) {
  Jams jams;
  pool::run(threads_, machines.size(), [&](int i) {
    Machine machine = this->machine(machines[i]);
    scripts[i]->follow(machine.state.ram, [&] { run_frame(machine, 0); });
    jams.look_at(machine.state.cpu);
  });
  jams.report();
}

template <class Draw>
void Batch::draw_each(const Machines& machines, size_t bytes, uint8_t* out, Draw draw) {
  pool::run(threads_, machines.size(), [&](int i) {
    const auto& [state, pak] = machines_[machines[i]];
    draw(pak->program.cartridge, state, out + i * bytes);
  });
}

void Batch::draw_rgb(const Machines& machines, const uint8_t* rgb, bool torn, uint8_t* out) {
  const auto draw = [&](const Cartridge& cartridge, const State& state, uint8_t* picture) {
    nes::draw_rgb(cartridge, state.ppu.finished, rgb, picture);
    if (!torn) return;
    const int drawn = state.ppu.pixels_drawn(state.frames * kCyclesPerFrame * kDotsPerCycle);
    nes::draw_rgb(cartridge, state.ppu.live, rgb, picture, drawn);
  };
  draw_each(machines, kHeight * kWidth * 3, out, draw);
}

void Batch::draw_small(const Machines& machines, const uint8_t* shades, int top, uint8_t* out) {
  const auto draw = [&](const Cartridge& cartridge, const State& state, uint8_t* picture) {
    nes::draw_small(cartridge, state.ppu.finished, shades, top, picture);
  };
  draw_each(machines, (kHeight - top) * kWidth / (kShrink * kShrink), out, draw);
}

void Batch::draw_window(const Machines& machines, const uint8_t* shades, Window window,
                        uint8_t* out) {
  const auto draw = [&](const Cartridge& cartridge, const State& state, uint8_t* picture) {
    nes::draw_window(cartridge, state.ppu.finished, shades, window, picture);
  };
  draw_each(machines, window.bytes(), out, draw);
}

void Batch::draw_tracked(const Machines& machines, const uint8_t* shades, Window window,
                         uint8_t* out) {
  const auto draw = [&](const Cartridge& cartridge, const State& state, uint8_t* picture) {
    draw_around(cartridge, state.ppu.finished, shades, window, state.tracked, picture);
  };
  draw_each(machines, window.bytes(), out, draw);
}

}  // namespace nes
