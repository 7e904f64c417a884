#include "nes/snapshot.hpp"

#include <cstring>
#include <stdexcept>

namespace nes {
namespace {

static_assert(sizeof(State) == 10'632, "Users keep these bytes: give save states a new version");

constexpr int64_t kMostFrames = int64_t{1} << 40;
constexpr int kLongestInstruction = 1024;  // cycles, with a sprite DMA and an interrupt
constexpr int kLongestEvent = kDotsPerCycle * kCyclesPerFrame;  // dots

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

bool within(int64_t value, int64_t first, int64_t count) {
  return value >= first && value < first + count;
}

}  // namespace

State state_from_bytes(std::string_view bytes) {
  State state;
  require(bytes.size() == sizeof state, "its machine has the wrong size");
  std::memcpy(&state, bytes.data(), sizeof state);

  require(within(state.frames, 0, kMostFrames), "its frame count is impossible");
  const int64_t cycle = state.frames * kCyclesPerFrame, dot = cycle * kDotsPerCycle;
  require(!state.cpu.jammed && within(state.cpu.cycle, cycle, kLongestInstruction),
          "its processor is not at the end of a frame");

  const Ppu& ppu = state.ppu;
  const bool on_a_line = ppu.event == Ppu::kBeginLine || ppu.event == Ppu::kEndLine;
  require(ppu.event <= Ppu::kBeginVblank && ppu.line < kHeight + !on_a_line &&
              within(ppu.event_dot, dot, kLongestEvent) &&
              (ppu.hit_dot == Ppu::kNever || within(ppu.hit_dot, dot, kLongestEvent)),
          "its picture processor is not at the end of a frame");

  require(within(state.tracked.x, 0, kWidth) && within(state.tracked.y, 0, 2 * kHeight),
          "the place that it tracks is off the picture");
  return state;
}

}  // namespace nes
