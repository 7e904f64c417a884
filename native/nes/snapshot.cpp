#include "nes/snapshot.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

namespace nes {
namespace {

static_assert(kNesPyStateSize == 10'632 && sizeof(State) == 31'520,
              "Users keep these bytes: give save states a new version");

constexpr int64_t kMostFrames = int64_t{1} << 40;
constexpr int kLongestInstruction = 1024;  // cycles, with a sprite DMA and an interrupt
constexpr int kLongestEvent = kDotsPerCycle * kCyclesPerFrame;  // dots

void require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

bool within(int64_t value, int64_t first, int64_t count) {
  return value >= first && value < first + count;
}

constexpr char kCpuFault[] = "its processor is not at the end of a frame";
constexpr char kPpuFault[] = "its picture processor is not at the end of a frame";

void check_nes_py_clocks(const State& state) {
  const int64_t cycle = state.frames * kCyclesPerFrame, dot = cycle * kDotsPerCycle;
  require(within(state.cpu.cycle, cycle, kLongestInstruction), kCpuFault);
  const Ppu& ppu = state.ppu;
  require(ppu.event <= Ppu::kBeginVblank && ppu.line < kHeight + !ppu.on_a_line() &&
              within(ppu.event_dot, dot, kLongestEvent) &&
              (ppu.hit_dot == kNever || within(ppu.hit_dot, dot, kLongestEvent)),
          kPpuFault);
}

void check_real_clocks(const State& state) {
  const int64_t now = state.cpu.cycle, dot = now * kDotsPerCycle;
  const auto is_past = [](int64_t time, int64_t limit) { return time >= -1 && time <= limit; };
  const auto is_irq = [&](int64_t time, int64_t limit) {
    return time == kNever || is_past(time, limit);
  };
  require(is_past(state.latches.nmi_enabled_cycle, now) && is_past(state.latches.mask_cycle, now),
          kCpuFault);

  const Ppu& ppu = state.ppu;
  const int longest = kLongestInstruction * kDotsPerCycle;
  require(ppu.event == Ppu::kBeginVblank && ppu.hit_dot == kNever &&
              within(ppu.event_dot, dot - longest, longest + kDotsPerLine + 1),
          kPpuFault);

  const Apu& apu = state.apu;
  require(apu.step < Apu::kSteps &&
              within(apu.sequence_cycle, now - 2 * kCyclesPerFrame, 3 * kCyclesPerFrame) &&
              within(apu.dmc.bit_cycle, now, kLongestInstruction) &&
              within(apu.dmc.bits_left, 1, 8) && is_irq(apu.irq_cycle, now) &&
              is_irq(apu.dmc.irq_cycle, now),
          "its sound chip is not at the end of a frame");
  require(is_irq(state.board.mmc3.irq_dot, dot + kDotsPerLine), "its mapper's IRQ is impossible");
}

void check_banks(const Board& board, const Layout& layout) {
  const auto all_below = [](const auto& banks, int count) {
    return *std::max_element(std::begin(banks), std::end(banks)) < count;
  };
  const auto fits = [&](const VideoBanks& video) {
    const bool two_screens = !(video.mirroring & 0b10'10'10'10);
    return all_below(video.patterns, layout.pattern_banks) &&
           (two_screens || layout.mirroring == kFourScreens);
  };
  const uint8_t unswitched[] = {0, 1, 2, 3};
  require(all_below(board.banks.program, layout.program_banks) && fits(board.banks.video) &&
              std::all_of(board.banks_from_line, std::end(board.banks_from_line), fits) &&
              (layout.switches_program() || !std::memcmp(board.banks.program, unswitched, 4)),
          "it uses a bank that the cartridge lacks");
}

// An empty part leaves the memory as it is.
void fill(void* memory, size_t size, std::string_view part, const std::string& name) {
  require(part.empty() || part.size() == size, "its " + name + " has " +
                                                   std::to_string(part.size()) + " bytes, not " +
                                                   std::to_string(size));
  std::copy(part.begin(), part.end(), static_cast<char*>(memory));
}

void fill_memories(State& state, const Layout& layout, const Parts& parts) {
  Scene& scene = state.ppu.live;
  Board& board = state.board;
  fill(state.ram, sizeof state.ram, parts.ram, "RAM");
  fill(board.work_ram, sizeof board.work_ram, parts.work_ram, "work RAM");
  if (layout.pattern_ram) {
    fill(board.pattern_ram, sizeof board.pattern_ram, parts.pattern_ram, "pattern RAM");
  }
  std::string_view nametables = parts.nametables;
  if (layout.mirroring == kFourScreens && nametables.size() == 4 * kNametableSize) {
    fill(board.nametables, sizeof board.nametables, nametables.substr(2 * kNametableSize), "");
    nametables.remove_suffix(2 * kNametableSize);
  }
  fill(scene.nametables, sizeof scene.nametables, nametables, "nametable memory");
  fill(scene.palette, sizeof scene.palette, parts.palette, "palette");
  fill(scene.sprites, sizeof scene.sprites, parts.sprites, "sprite memory");
}

}  // namespace

size_t state_size(const Layout& layout) {
  if (layout.nes_py_timing) return kNesPyStateSize;
  if (layout.mirroring == kFourScreens) return sizeof(State);
  return offsetof(State, board) +
         (layout.pattern_ram ? offsetof(Board, nametables) : offsetof(Board, pattern_ram));
}

void check_state(std::string_view bytes, const Layout& layout) {
  require(bytes.size() == state_size(layout), "its machine has the wrong size");
  State state;  // only those bytes are looked at
  std::memcpy(&state, bytes.data(), bytes.size());

  require(within(state.frames, 0, kMostFrames), "its frame count is impossible");
  require(!state.cpu.jammed && within(state.cpu.cycle, 0, kMostFrames * kCyclesPerFrame),
          kCpuFault);
  require(state.ppu.address <= 0x7fff && state.ppu.next_address <= 0x7fff, kPpuFault);
  if (layout.nes_py_timing) {
    check_nes_py_clocks(state);
  } else {
    check_real_clocks(state);
    check_banks(state.board, layout);
  }
  require(within(state.tracked.x, 0, kWidth) && within(state.tracked.y, 0, 2 * kHeight),
          "the place that it tracks is off the picture");
}

void set_from_parts(Machine& machine, const Parts& parts) {
  require(!machine.cartridge.nes_py_timing, "it needs a real NES's timing");
  machine.power_on();
  State& state = machine.state;
  fill_memories(state, machine.cartridge, parts);

  for (const auto& [address, value] : parts.writes) {
    if (address >= kProgramStart) {
      state.board.write(machine.cartridge, address, value);
    } else {
      require(address >= kApuStart && address <= kFrameCounter,
              "it writes to neither the mapper nor the sound chip");
      state.apu.write(address, value, 0);
    }
  }
  state.board.mmc3.counter = parts.irq_counter;
  std::copy_n(parts.lengths.begin(), 4, state.apu.lengths);
  state.apu.dmc.bytes_left = parts.sample_bytes;
  state.apu.catch_up(parts.overshoot);

  state.cpu = {parts.overshoot, parts.pc, parts.a, parts.x, parts.y, parts.sp, parts.flags, 0};
  Ppu& ppu = state.ppu;
  ppu.control = parts.control, ppu.mask = parts.mask, ppu.status = parts.status & 0xc0;
  ppu.address = parts.address & 0x7fff, ppu.next_address = parts.next_address & 0x7fff;
  ppu.fine_x = parts.fine_x & 7, ppu.second_write = parts.second_write & 1;
  ppu.sprite_address = parts.sprite_address, ppu.read_buffer = parts.read_buffer;
  ppu.odd_frame = parts.odd_frame & 1;
}

}  // namespace nes
