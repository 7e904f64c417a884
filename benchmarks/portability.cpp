// Runs the emulator and the encoder with no Python, for benchmarks/portability.py to compare.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include "nes/batch.hpp"
#include "nes/snapshot.hpp"
#include "nn/encoder.hpp"

namespace {

uint32_t next_random() {
  static uint32_t state = 1;
  return (state = state * 1664525 + 1013904223) >> 8;
}

uint64_t hash(uint64_t sum, const void* data, size_t size) {
  for (size_t i = 0; i < size; ++i)
    sum = (sum ^ static_cast<const uint8_t*>(data)[i]) * 1099511628211;
  return sum;
}

void print_hash(uint64_t sum) { std::printf("%016llx\n", static_cast<unsigned long long>(sum)); }

std::vector<float> small_numbers(size_t size) {
  std::vector<float> numbers(size);
  for (float& each : numbers) each = (int(next_random() % 201) - 100) / 1000.f;
  return numbers;
}

void print_size(const std::vector<float>& numbers) {
  double sum = 0;
  for (size_t i = 0; i < numbers.size(); ++i) sum += std::abs(numbers[i]) * (1 + i % 7);
  std::printf("%.9g\n", sum);
}

constexpr uint8_t kOfficial[] = {
#define OP(code, name, mode, cycles) code,
#define UNOFFICIAL(...)
#define JAM(code)
#include "nes/opcodes.def"
};

uint8_t any_opcode() { return kOfficial[next_random() % std::size(kOfficial)]; }

// Prints a hash of the states that random programs reach, translated and then interpreted. Any byte
// is an opcode, wherever a jump lands.
void run_random_programs() {
  constexpr nes::Mapper kMappers[] = {nes::kNrom, nes::kCnrom, nes::kMmc1, nes::kMmc3};
  uint64_t sums[2] = {};
  const auto start = std::make_unique<nes::State>(), state = std::make_unique<nes::State>();
  for (int i = 0; i < 4; ++i) {
    const bool nes_py_timing = i == 0;
    std::string rom("NES\x1a\x02\x01");
    rom.resize(16 + 0x8000 + 0x2000);
    rom[6] = kMappers[i] << 4;
    std::generate_n(rom.begin() + 16, 0x8000, any_opcode);
    const nes::Program program(rom, nes_py_timing);
    const size_t size = nes::state_size(program.cartridge);
    for (int run = 0; run < 2000; ++run) {
      nes::Machine{program.cartridge, nullptr, *start}.power_on();
      std::generate_n(start->ram, nes::kRamSize, any_opcode);
      start->cpu.pc = nes::kProgramStart | next_random();
      start->cpu.sp = next_random();
      for (const bool interpreted : {false, true}) {
        *state = *start;
        const nes::Translation* translation = interpreted ? nullptr : program.translation.get();
        nes::Machine{program.cartridge, translation, *state}.run_cpu(50 + run);
        sums[interpreted] = hash(sums[interpreted], state.get(), size);
      }
    }
  }
  for (const uint64_t sum : sums) print_hash(sum);
}

constexpr uint8_t kStart = 0x08, kRunRight = 0x82;
constexpr int kMachines = 8, kSteps = 150, kSkip = 4, kRows = 48, kColumns = 40;

// Prints a hash of every state and picture, and returns the last pictures.
std::vector<uint8_t> play(const nes::Program& program) {
  nes::Batch batch(program, kMachines, 2, true, true);
  batch.set_marks({{0x18, 0}});
  std::vector<uint8_t> pictures(kMachines * kRows * kColumns);
  uint8_t shades[nes::kColours], buttons[kMachines * kSkip];
  std::iota(shades, shades + nes::kColours, 100);
  uint64_t sum = 0;
  for (int step = 0; step < kSteps; ++step) {
    for (uint8_t& each : buttons) each = step == 12 ? kStart : kRunRight | next_random() % 2;
    int32_t played[kMachines] = {};
    bool stopped[kMachines];
    batch.run(buttons, kSkip, played, stopped);
    batch.draw_tracked(batch.all(), shades, {0, 32, 95, 4 * kColumns, 4 * kRows, 32},
                       pictures.data());
    sum = hash(sum, pictures.data(), pictures.size());
    for (int i = 0; i < kMachines; ++i) sum = hash(sum, &batch.state(i), nes::kNesPyStateSize);
  }
  print_hash(sum);
  return pictures;
}

// Prints the size of the features, and of each gradient.
void encode(const std::vector<uint8_t>& pictures) {
  constexpr int kChannels = 32, kHidden = 64, kKinds = 8, kPictures = kMachines / 2;
  const encoder::Shape shape{
      {kPictures, kRows, 2 * kColumns, 8, 16, kChannels}, kHidden, 1, kKinds, true};
  std::vector<std::vector<float>> weights;
  for (size_t size :
       {kChannels * 128, kChannels, 30 * kChannels * kHidden, kHidden, kKinds * kHidden}) {
    weights.push_back(small_numbers(size));
  }
  auto gradients = weights;
  const int64_t actions[kPictures] = {0, 3, 5, 7};
  const encoder::Inputs inputs{pictures.data(), actions};
  const encoder::Layers<const float> layers{weights[0].data(), weights[1].data(), weights[2].data(),
                                            weights[3].data(), weights[4].data()};
  std::vector<float> features(kPictures * kHidden);
  const auto trace = encoder::forward(shape, inputs, layers, features.data(), 2);
  encoder::backward(trace, inputs, layers, features.data(), small_numbers(features.size()).data(),
                    {gradients[0].data(), gradients[1].data(), gradients[2].data(),
                     gradients[3].data(), gradients[4].data()},
                    2);
  print_size(features);
  for (const auto& gradient : gradients) print_size(gradient);
}

// Plays some frames of the first stage, between two marks in qemu's trace.
void play_between_marks(const nes::Program& program, int frames) {
  constexpr int kStartPressed = 50, kStageBegun = 300;
  const auto state = std::make_unique<nes::State>();
  nes::Machine machine{program.cartridge, program.translation.get(), *state};
  machine.power_on();
  for (int i = 0; i < kStageBegun; ++i) machine.run_frame(i == kStartPressed ? kStart : 0);
  std::fputs("mark\n", stderr);
  for (int i = 0; i < frames; ++i) machine.run_frame(kRunRight | i / 16 % 2);
  std::fputs("mark\n", stderr);
}

}  // namespace

// Takes the ROM and, to have its instructions counted, a number of frames.
int main(int count, char** arguments) {
  std::ifstream file(arguments[1], std::ios::binary);
  const nes::Program program(std::string{std::istreambuf_iterator<char>(file), {}}, true);
  if (!program.translation) return std::fputs("The program was not translated.\n", stderr), 1;
  if (count > 2) return play_between_marks(program, std::stoi(arguments[2])), 0;
  run_random_programs();
  encode(play(program));
}
