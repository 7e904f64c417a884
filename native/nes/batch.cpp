#include "nes/batch.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "nes/snapshot.hpp"
#include "pool.hpp"

namespace nes {
namespace {

constexpr char kAnotherKind[] = "it is of another kind of cartridge";

// A job can't throw, so it leaves word of a jammed processor here.
class Jams {
 public:
  void look_at(const Cpu& cpu) {
    if (cpu.jammed) address_ = cpu.pc;
  }

  void report() const {
    if (address_ < 0) return;
    char message[80];
    std::snprintf(message, sizeof message,
                  "it runs into an opcode that halts the processor at $%04X", +address_);
    throw std::runtime_error(message);
  }

 private:
  std::atomic<int> address_{-1};
};

uint8_t* memory_of(State& state) { return reinterpret_cast<uint8_t*>(&state); }

}  // namespace

Batch::Batch(const Program& program, int size, int threads, bool skip_idle, bool translate)
    : layout_(program.cartridge),
      translate_(translate),
      skip_idle_(skip_idle),
      threads_(threads),
      machines_(size, Slot{{}, std::make_shared<GamePak>(GamePak{program, {}})}),
      all_(size),
      sound_logs_(size) {
  std::iota(all_.begin(), all_.end(), 0);
  for (int index : all_) power_on(index);
}

Snapshot Batch::save(int index) const {
  const auto& [state, pak] = machines_.at(index);
  return {{reinterpret_cast<const char*>(&state), state_size(layout_)}, pak};
}

void Batch::load(int index, const Snapshot& snapshot) {
  if (snapshot.bytes.size() != state_size(layout_)) throw std::invalid_argument(kAnotherKind);
  if (snapshot.pak) insert(index, snapshot.pak);
  std::memcpy(&state(index), snapshot.bytes.data(), snapshot.bytes.size());
  log_sound_settings(index);
}

void Batch::insert(int index, std::shared_ptr<GamePak> pak) {
  if (!(layout_ == pak->program.cartridge)) throw std::invalid_argument(kAnotherKind);
  machines_.at(index).pak = std::move(pak);
}

Machine Batch::machine(int index) {
  auto& [state, pak] = machines_.at(index);
  SoundLog* const log = sound_logs_[index] ? &*sound_logs_[index] : nullptr;
  const auto* translation = translate_ && !log ? pak->program.translation.get() : nullptr;
  const uint8_t* expansion = pak->expansion.empty() ? nullptr : pak->expansion.data();
  return {pak->program.cartridge, translation, state, skip_idle_, expansion, log};
}

void Batch::peek(int index, const uint16_t* addresses, size_t count, uint8_t* out) {
  const Machine machine = this->machine(index);
  std::transform(addresses, addresses + count, out, [&](int at) { return machine.peek(at); });
}

void Batch::listen(int index) {
  sound_logs_.at(index) = SoundLog{};
  log_sound_settings(index);
}

// A listener has missed what the game set earlier. A note that is still sounding begins again,
// since some games write a channel's last register only when they must.
void Batch::log_sound_settings(int index) {
  if (!sound_logs_[index] || layout_.nes_py_timing) return;
  constexpr int kEnable = 0x15, kSequencer = 0x17, kSampleRate = 0x10;
  const Apu& apu = state(index).apu;
  auto& events = sound_logs_[index]->events;
  const auto log = [&](int reg) { events.push_back({0, kApuStart + reg, apu.written[reg]}); };
  events.push_back({0, kApuStart + kEnable, 0});  // which ends the notes from before
  for (const int reg : {kEnable, kSequencer, kSampleRate}) log(reg);
  for (int channel = 0; channel < 4; ++channel) {
    for (int reg = 0; reg < (apu.lengths[channel] ? 4 : 3); ++reg) log(4 * channel + reg);
  }
}

std::vector<SoundEvent> Batch::heard(int index) {
  std::optional<SoundLog>& log = sound_logs_.at(index);
  return log ? std::exchange(log->events, {}) : std::vector<SoundEvent>{};
}

void Batch::run_frame(Machine& machine, uint8_t buttons) const {
  State& state = machine.state;
  machine.run_frame(buttons);
  state.tracked =
      track({machine.cartridge, state.board, state.ppu.finished}, marks_, state.tracked);
}

bool Batch::run(const uint8_t* buttons, int frames, int32_t* played, bool* stopped) {
  Jams jams;
  pool::run(threads_, size(), [&](int i) {
    Machine machine = this->machine(i);
    int frame = std::max(played[i], 0);
    bool fired = false;
    while (frame < frames && !fired) {
      run_frame(machine, buttons[size_t(i) * frames + frame++]);
      fired = any_fires(watches_, memory_of(machine.state));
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
    scripts[i]->follow(memory_of(machine.state), [&] { run_frame(machine, 0); });
    jams.look_at(machine.state.cpu);
  });
  jams.report();
}

template <class Draw>
void Batch::draw_each(const Machines& machines, size_t bytes, uint8_t* out, Draw draw) {
  pool::run(threads_, machines.size(), [&](int i) {
    const auto& [state, pak] = machines_[machines[i]];
    draw(Screen{pak->program.cartridge, state.board, state.ppu.finished}, state, out + i * bytes);
  });
}

void Batch::draw_rgb(const Machines& machines, const uint8_t* rgb, bool torn, uint8_t* out) {
  const auto draw = [&](const Screen& screen, const State& state, uint8_t* picture) {
    nes::draw_rgb(screen, rgb, picture);
    if (!torn || !layout_.nes_py_timing) return;
    const int drawn = state.ppu.pixels_drawn(state.frames * kCyclesPerFrame * kDotsPerCycle);
    nes::draw_rgb({screen.cartridge, screen.board, state.ppu.live}, rgb, picture, drawn);
  };
  draw_each(machines, kHeight * kWidth * 3, out, draw);
}

void Batch::draw_small(const Machines& machines, const uint8_t* shades, int top, uint8_t* out) {
  const auto draw = [&](const Screen& screen, const State&, uint8_t* picture) {
    nes::draw_small(screen, shades, top, picture);
  };
  draw_each(machines, (kHeight - top) * kWidth / (kShrink * kShrink), out, draw);
}

void Batch::draw_window(const Machines& machines, const uint8_t* shades, Window window,
                        uint8_t* out) {
  const auto draw = [&](const Screen& screen, const State&, uint8_t* picture) {
    nes::draw_window(screen, shades, window, picture);
  };
  draw_each(machines, window.bytes(), out, draw);
}

void Batch::draw_tracked(const Machines& machines, const uint8_t* shades, Window window,
                         uint8_t* out) {
  const auto draw = [&](const Screen& screen, const State& state, uint8_t* picture) {
    draw_around(screen, shades, window, state.tracked, picture);
  };
  draw_each(machines, window.bytes(), out, draw);
}

}  // namespace nes
