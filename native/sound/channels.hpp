// The five channels of the NES's sound chip (the APU).
//
// Each has four registers, which `write` numbers from 0, and a `level`. While it is `running`, it
// takes a `step` along its wave every `period` cycles. The frame sequencer calls `quarter_frame`
// about 240 times a second, and `half_frame` with every second of those.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <queue>

namespace sound {

// Ends a note after so many half frames.
struct Length {
  static constexpr uint8_t kHalfFrames[32] = {10, 254, 20,  2,  40, 4,  80, 6,  160, 8,  60,
                                              10, 14,  12,  26, 14, 12, 16, 24, 18,  48, 20,
                                              96, 22,  192, 24, 72, 26, 16, 28, 32,  30};

  void enable(bool on) {
    enabled = on;
    if (!on) left = 0;
  }
  void load(uint8_t value) {
    if (enabled) left = kHalfFrames[value >> 3];
  }
  void half_frame() {
    if (left && !halted) --left;
  }

  bool enabled = true;  // listening may begin long after a game has switched its channels on
  bool halted = false;
  int left = 0;
};

// A volume that is constant, or that falls from 15 to 0.
struct Envelope {
  void set(uint8_t value) {
    loops = value & 0x20;
    constant = value & 0x10;
    setting = value & 0x0f;
  }
  void quarter_frame() {
    if (restarts) {
      restarts = false;
      falling = 15;
      wait = setting;
    } else if (wait-- == 0) {
      wait = setting;
      if (falling || loops) falling = (falling - 1) & 15;
    }
  }
  int volume() const { return constant ? setting : falling; }

  bool loops = false, constant = false, restarts = false;
  int setting = 0, falling = 0, wait = 0;
};

// The 11-bit timer of a pulse or the triangle, after a write to its register 2 or 3.
inline int timer_after(int timer, int index, uint8_t value) {
  return index == 2 ? (timer & 0x700) | value : (timer & 0xff) | (value & 7) << 8;
}

class Pulse {
 public:
  // The first pulse's sweep takes 1 more off its timer than the second's does.
  explicit Pulse(bool is_first) : is_first_(is_first) {}

  void write(int index, uint8_t value) {
    if (index == 0) {
      duty_ = value >> 6;
      envelope_.set(value);
      length.halted = envelope_.loops;
    } else if (index == 1) {
      sweep_ = {bool(value & 0x80), value >> 4 & 7, bool(value & 0x08), value & 7};
      sweep_restarts_ = true;
    } else {
      timer_ = timer_after(timer_, index, value);
    }
    if (index == 3) {
      length.load(value);
      envelope_.restarts = true;
      phase_ = 0;
    }
  }

  void quarter_frame() { envelope_.quarter_frame(); }
  void half_frame() {
    length.half_frame();
    if (sweep_wait_ == 0 && sweep_.enabled && sweep_.shift && in_range()) timer_ = swept_timer();
    sweep_wait_ = sweep_wait_ == 0 || sweep_restarts_ ? sweep_.period : sweep_wait_ - 1;
    sweep_restarts_ = false;
  }

  bool running() const { return length.left && in_range(); }
  int period() const { return 2 * (timer_ + 1); }
  void step() { phase_ = (phase_ + 1) % 8; }
  int level() const {
    return running() && (kWaves[duty_] << phase_ & 0x80) ? envelope_.volume() : 0;
  }

  Length length;

 private:
  static constexpr uint8_t kWaves[4] = {0b01000000, 0b01100000, 0b01111000, 0b10011111};

  struct Sweep {
    bool enabled;
    int period;
    bool raises_pitch;
    int shift;
  };

  int swept_timer() const {
    const int change = timer_ >> sweep_.shift;
    return sweep_.raises_pitch ? std::max(timer_ - change - is_first_, 0) : timer_ + change;
  }
  // A sweep that would overflow the timer silences the channel, even while it is not enabled.
  bool in_range() const { return timer_ >= 8 && swept_timer() <= 0x7ff; }

  const bool is_first_;
  Envelope envelope_;
  Sweep sweep_{};
  bool sweep_restarts_ = false;
  int duty_ = 0, timer_ = 0, phase_ = 0, sweep_wait_ = 0;
};

// It has no volume, but a second and finer length: the linear counter. Stopped, it holds its level.
class Triangle {
 public:
  void write(int index, uint8_t value) {
    if (index == 0) {
      length.halted = value & 0x80;
      linear_start_ = value & 0x7f;
    } else if (index >= 2) {
      timer_ = timer_after(timer_, index, value);
    }
    if (index == 3) {
      length.load(value);
      linear_restarts_ = true;
    }
  }

  void quarter_frame() {
    linear_ = linear_restarts_ ? linear_start_ : std::max(linear_ - 1, 0);
    if (!length.halted) linear_restarts_ = false;
  }
  void half_frame() { length.half_frame(); }

  // Games use a timer of 0 or 1, which is far too high to hear, as a rest.
  bool running() const { return length.left && linear_ && timer_ >= 2; }
  int period() const { return timer_ + 1; }
  void step() { phase_ = (phase_ + 1) % 32; }
  int level() const { return phase_ < 16 ? 15 - phase_ : phase_ - 16; }

  Length length;

 private:
  bool linear_restarts_ = false;
  int linear_start_ = 0, linear_ = 0, timer_ = 0, phase_ = 0;
};

// A shift register with feedback, which repeats after 32,767 steps, or in its short mode after 93.
class Noise {
 public:
  explicit Noise(const std::array<int, 16>& periods) : periods_(periods) {}

  void write(int index, uint8_t value) {
    if (index == 0) {
      envelope_.set(value);
      length.halted = envelope_.loops;
    } else if (index == 2) {
      tap_ = value & 0x80 ? 6 : 1;
      rate_ = value & 0x0f;
    } else if (index == 3) {
      length.load(value);
      envelope_.restarts = true;
    }
  }

  void quarter_frame() { envelope_.quarter_frame(); }
  void half_frame() { length.half_frame(); }

  bool running() const { return length.left && envelope_.volume(); }
  int period() const { return periods_[rate_]; }
  void step() { bits_ = bits_ >> 1 | ((bits_ ^ bits_ >> tap_) & 1) << 14; }
  int level() const { return running() && !(bits_ & 1) ? envelope_.volume() : 0; }

  Length length;

 private:
  const std::array<int, 16>& periods_;
  Envelope envelope_;
  int bits_ = 1, tap_ = 1, rate_ = 0;
};

// The delta modulation channel plays recordings: each bit moves its level up or down by 2. The
// core fetches their bytes, since the CPU can see that, and this plays each as it comes.
class Dmc {
 public:
  explicit Dmc(const std::array<int, 16>& periods) : periods_(periods) {}

  void write(int index, uint8_t value) {
    if (index == 0) rate_ = value & 0x0f;
    if (index == 1) level_ = value & 0x7f;
  }
  void receive(uint8_t byte) { bytes_.push(byte); }

  bool running() const { return !bytes_.empty(); }
  int period() const { return periods_[rate_]; }
  void step() {
    const int next = level_ + (bytes_.front() >> bit_ & 1 ? 2 : -2);
    if (next >= 0 && next <= 0x7f) level_ = next;
    bit_ = (bit_ + 1) % 8;
    if (bit_ == 0) bytes_.pop();
  }
  int level() const { return level_; }

 private:
  const std::array<int, 16>& periods_;
  std::queue<uint8_t> bytes_;
  int rate_ = 0, level_ = 0, bit_ = 0;
};

}  // namespace sound
