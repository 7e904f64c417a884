// Many machines, stepped together, each with a cartridge of its own. It knows no game.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nes/draw.hpp"
#include "nes/machine.hpp"
#include "nes/script.hpp"
#include "nes/translation.hpp"

namespace nes {

// A cartridge with its translation, which takes a few milliseconds to make, so batches share it.
struct Program {
  Program(std::string_view rom, bool nes_py_timing)
      : cartridge(rom, nes_py_timing), translation(Translation::make(cartridge)) {}

  const Cartridge cartridge;
  const std::unique_ptr<Translation> translation;
};

// What is plugged into a machine: a program, which must outlive it, and data for that to read.
struct GamePak {
  const Program& program;
  std::vector<uint8_t> expansion;  // empty, or of kExpansionSize
};

// A machine's state with what it plays. A copy shares the game pak.
struct Snapshot {
  std::string bytes;  // as many of the State's as `state_size` says
  std::shared_ptr<GamePak> pak;
};

class Batch {
 public:
  using Machines = std::vector<int>;

  // The program must outlive the batch. Every machine begins with it, and can take
  // only game paks of the same layout: others throw std::invalid_argument.
  Batch(const Program& program, int size, int threads, bool skip_idle, bool translate);

  int size() const { return machines_.size(); }
  const Machines& all() const { return all_; }
  State& state(int index) { return machines_.at(index).state; }
  const std::shared_ptr<GamePak>& pak(int index) const { return machines_.at(index).pak; }
  static constexpr size_t stride() { return sizeof(Slot); }  // from one state to the next
  Snapshot save(int index) const;
  // A snapshot with no game pak leaves the machine its own.
  void load(int index, const Snapshot& snapshot);
  // Changes the game pak under a running machine.
  void insert(int index, std::shared_ptr<GamePak> pak);
  // Bytes of the CPU's address space, with no side effect. Devices give 0.
  void peek(int index, const uint16_t* addresses, size_t count, uint8_t* out);
  void power_on(int index) { machine(index).power_on(); }

  // From now on the machine logs what it tells its sound chip, and is interpreted.
  void listen(int index);
  // Takes what has been logged since the last call.
  std::vector<SoundEvent> heard(int index);

  // A machine stops after a frame on which one of these fires.
  void set_watches(std::vector<Watch> watches) { watches_ = std::move(watches); }
  // From now on, `track` looks at every frame.
  void set_marks(std::vector<Mark> marks) { marks_ = std::move(marks); }

  // Machine i plays buttons[i][played[i]], and so on up to `frames`, counting played[i] up as it
  // goes, until a watch stops it. Sets stopped[i], and returns whether any is set.
  bool run(const uint8_t* buttons, int frames, int32_t* played, bool* stopped);
  // Each of these machines, which must all differ, follows its script.
  void perform(const Machines& machines, const std::vector<const Script*>& scripts);

  // Each writes a picture for each of these machines.
  // With `torn`, what has been drawn of the next picture lies over the top of the last whole one.
  void draw_rgb(const Machines& machines, const uint8_t* rgb, bool torn, uint8_t* out);
  void draw_small(const Machines& machines, const uint8_t* shades, int top, uint8_t* out);
  void draw_window(const Machines& machines, const uint8_t* shades, Window window, uint8_t* out);
  void draw_tracked(const Machines& machines, const uint8_t* shades, Window window, uint8_t* out);

 private:
  struct Slot {
    State state;
    std::shared_ptr<GamePak> pak;
  };

  Machine machine(int index);
  void log_sound_settings(int index);
  void run_frame(Machine& machine, uint8_t buttons) const;
  template <class Draw>
  void draw_each(const Machines& machines, size_t bytes, uint8_t* out, Draw draw);

  const Layout layout_;
  const bool translate_, skip_idle_;
  const int threads_;
  std::vector<Slot> machines_;
  Machines all_;
  std::vector<std::optional<SoundLog>> sound_logs_;
  std::vector<Watch> watches_;
  std::vector<Mark> marks_;
};

}  // namespace nes
