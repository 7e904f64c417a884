// Many machines on one cartridge, stepped together. It knows no game.
#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "nes/draw.hpp"
#include "nes/machine.hpp"
#include "nes/translation.hpp"

namespace nes {

// A cartridge with its translation, which takes a few milliseconds to make, so batches share it.
struct Program {
  explicit Program(std::string_view rom)
      : cartridge(rom), translation(Translation::make(cartridge, Options{}.nes_py_timing)) {}

  const Cartridge cartridge;
  const std::unique_ptr<Translation> translation;
};

// A breakpoint on RAM: a machine stops after a frame that leaves one of these values there.
struct Watch {
  int address;
  std::array<bool, 256> values;
};

class Batch {
 public:
  // The program must outlive the batch.
  Batch(const Program& program, int size, int threads, bool skip_idle, bool translate);

  int size() const { return states_.size(); }
  State& state(int index) { return states_.at(index); }
  void set_watches(std::vector<Watch> watches) { watches_ = std::move(watches); }
  // From now on, `track` looks at every frame.
  void set_marks(std::vector<Mark> marks) { marks_ = std::move(marks); }

  // Machine i plays buttons[i][played[i]], and so on up to `frames`, counting played[i] up as it
  // goes, until a watch stops it. Sets stopped[i], and returns whether any is set.
  bool run(const uint8_t* buttons, int frames, int32_t* played, bool* stopped);

  // With `torn`, what has been drawn of the next picture lies over the top of the last whole one.
  void draw_rgb(const uint8_t* rgb, bool torn, uint8_t* out);
  void draw_small(const uint8_t* shades, int top, uint8_t* out);
  void draw_window(const uint8_t* shades, Window window, uint8_t* out);
  void draw_tracked(const uint8_t* shades, Window window, uint8_t* out);

 private:
  bool watch_fires(const State& state) const;

  const Cartridge& cartridge_;
  const Translation* const translation_;
  const Options options_;
  const int threads_;
  std::vector<State> states_;
  std::vector<Watch> watches_;
  std::vector<Mark> marks_;
};

}  // namespace nes
