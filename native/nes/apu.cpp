#include "nes/apu.hpp"

#include <algorithm>

namespace nes {
namespace {

constexpr int kDmcControl = 0x4010, kDmcStart = 0x4012, kDmcLength = 0x4013;
constexpr uint8_t kDmcRate = 0x0f, kDmcLoops = 0x40, kDmcIrqEnabled = 0x80;  // $4010
constexpr uint8_t kDmcPlaying = 0x10, kFrameIrq = 0x40, kDmcIrq = 0x80;      // $4015
constexpr uint8_t kNoFrameIrq = 0x40, kFiveSteps = 0x80;                     // $4017
constexpr int kTriangle = 2;

constexpr uint8_t kLengths[32] = {10, 254, 20, 2,  40, 4,  80, 6,  160, 8,  60, 10, 14, 12, 26, 14,
                                  12, 16,  24, 18, 48, 20, 96, 22, 192, 24, 72, 26, 16, 28, 32, 30};
constexpr int kDmcPeriods[16] = {428, 380, 340, 320, 286, 254, 226, 214,
                                 190, 160, 142, 128, 106, 84,  72,  54};

// The steps of the frame counter that the CPU can notice, by their cycles since $4017 was written.
struct Round {
  struct {
    int cycle;
    bool clocks_lengths, raises_irq;
  } steps[Apu::kSteps];
  int cycles;
};
constexpr Round kFourStepRound = {
    {{14916, true, false}, {29831, false, true}, {29832, true, true}, {29833, false, true}}, 29830};
constexpr Round kFiveStepRound = {
    {{14916, true, false}, {29832, false, false}, {37283, false, false}, {37284, true, false}},
    37282};

}  // namespace

int Dmc::period() const { return kDmcPeriods[control & kDmcRate]; }

void Dmc::catch_up(int64_t cycle) {
  if (cycle < bit_cycle) return;
  const int bits = int(cycle - bit_cycle) / period() + 1;
  bit_cycle += bits * period();
  if (bits >= bits_left) buffer_full = 0;
  bits_left = ((bits_left - 1 - bits) & 7) + 1;
}

int64_t Dmc::next_fetch() const {
  if (!bytes_left) return kNever;
  return buffer_full ? bit_cycle + (bits_left - 1) * period() : 0;
}

int Dmc::fetch(int64_t cycle) {
  const int fetched = address;
  address = (address + 1) | 0x8000;
  buffer_full = 1;
  if (--bytes_left) return fetched;
  if (control & kDmcLoops) {
    restart();
  } else if (control & kDmcIrqEnabled) {
    irq_cycle = cycle;
  }
  return fetched;
}

void Dmc::restart() { address = 0xc000 + start * 64, bytes_left = length * 16 + 1; }

void Apu::power_on() {
  irq_cycle = dmc.irq_cycle = kNever;
  dmc.bits_left = 8;
}

void Apu::catch_up(int64_t cycle) {
  dmc.catch_up(cycle);
  const Round& round = mode & kFiveSteps ? kFiveStepRound : kFourStepRound;
  for (int64_t due; (due = sequence_cycle + round.steps[step].cycle) <= cycle;) {
    if (round.steps[step].clocks_lengths) clock_lengths();
    if (round.steps[step].raises_irq && !(mode & kNoFrameIrq)) irq_cycle = std::min(irq_cycle, due);
    if (++step == kSteps) step = 0, sequence_cycle += round.cycles;
  }
}

int64_t Apu::next_frame_irq() const {
  if (irq_cycle != kNever || (mode & (kNoFrameIrq | kFiveSteps))) return kNever;
  return sequence_cycle + kFourStepRound.steps[std::max<int>(step, 1)].cycle;
}

void Apu::clock_lengths() {
  for (int channel = 0; channel < 4; ++channel) {
    if (lengths[channel] && !(halted >> channel & 1)) --lengths[channel];
  }
}

uint8_t Apu::read_status(int64_t cycle) {
  catch_up(cycle);
  uint8_t status = 0;
  for (int channel = 0; channel < 4; ++channel) status |= (lengths[channel] > 0) << channel;
  if (dmc.bytes_left) status |= kDmcPlaying;
  if (irq_cycle != kNever) status |= kFrameIrq;
  if (dmc.irq_cycle != kNever) status |= kDmcIrq;
  irq_cycle = kNever;
  return status;
}

bool Apu::write(int address, uint8_t value, int64_t cycle) {
  catch_up(cycle);
  written[address - kApuStart] = value;
  switch (address) {
    case kDmcControl:
      dmc.control = value;
      if (!(value & kDmcIrqEnabled)) dmc.irq_cycle = kNever;
      return dmc.bytes_left;
    case kDmcStart:
      dmc.start = value;
      return false;
    case kDmcLength:
      dmc.length = value;
      return false;
    case kApuStatus:
      write_status(value);
      return dmc.bytes_left;
    case kFrameCounter:
      write_mode(value, cycle);
      return next_frame_irq() != kNever;
  }
  const int channel = (address - kApuStart) / 4, bit = 1 << channel;
  if (channel < 4 && address % 4 == 0) {
    const bool halts = value & (channel == kTriangle ? 0x80 : 0x20);
    halted = halts ? halted | bit : halted & ~bit;
  }
  if (channel < 4 && address % 4 == 3 && (enabled & bit)) lengths[channel] = kLengths[value >> 3];
  return false;
}

void Apu::write_status(uint8_t value) {
  enabled = value & 0x0f;
  for (int channel = 0; channel < 4; ++channel) {
    if (!(enabled >> channel & 1)) lengths[channel] = 0;
  }
  dmc.irq_cycle = kNever;
  if (!(value & kDmcPlaying)) {
    dmc.bytes_left = 0;
  } else if (!dmc.bytes_left) {
    dmc.restart();
  }
}

void Apu::write_mode(uint8_t value, int64_t cycle) {
  mode = value;
  step = 0;
  sequence_cycle = cycle + (cycle & 1);  // the chip's own clock is half the CPU's
  if (mode & kNoFrameIrq) irq_cycle = kNever;
  if (mode & kFiveSteps) clock_lengths();
}

}  // namespace nes
