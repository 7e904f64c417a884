// The Python module mario._core, and the emulator's part of it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <memory>

#include "bindings/arrays.hpp"
#include "nes/batch.hpp"
#include "nes/draw.hpp"
#include "nes/snapshot.hpp"

using namespace nb::literals;
using namespace nes;

namespace {

template <class... Arrays>
void require_row_each(const Batch& batch, const Arrays&... arrays) {
  require(((int(arrays.shape(0)) == batch.size()) && ...), "each machine needs one row");
}

void create(Batch* batch, const Program& program, int size, int threads, bool skip_idle,
            bool translate) {
  require(size > 0, "a batch needs at least one machine");
  new (batch) Batch(program, size, threads, skip_idle, translate);
}

auto ram(Batch& batch) {
  return nb::ndarray<nb::numpy, uint8_t>(batch.state(0).ram, {size_t(batch.size()), kRamSize},
                                         nb::handle(), {sizeof(State), 1});
}

void watch(Batch& batch, const std::map<int, std::vector<uint8_t>>& values_by_address) {
  std::vector<Watch> watches;
  for (const auto& [address, values] : values_by_address) {
    require(address >= 0 && address < kRamSize, "a watched address must be in RAM");
    watches.push_back({address, {}});
    for (uint8_t value : values) watches.back().values[value] = true;
  }
  batch.set_watches(std::move(watches));
}

void follow(Batch& batch, const std::vector<std::array<uint8_t, 2>>& colours_and_drops) {
  std::vector<Mark> marks;
  for (const auto& [colour, drop] : colours_and_drops) marks.push_back({colour, drop});
  batch.set_marks(std::move(marks));
}

bool run(Batch& batch, Array<const uint8_t, -1, -1> buttons, Array<int32_t, -1> played,
         Array<bool, -1> stopped) {
  require_row_each(batch, buttons, played, stopped);
  const nb::gil_scoped_release released;
  return batch.run(buttons.data(), buttons.shape(1), played.data(), stopped.data());
}

void rgb(Batch& batch, Array<const uint8_t, kColours, 3> palette, bool torn,
         Array<uint8_t, -1, kHeight, kWidth, 3> out) {
  require_row_each(batch, out);
  const nb::gil_scoped_release released;
  batch.draw_rgb(palette.data(), torn, out.data());
}

void small(Batch& batch, Array<const uint8_t, kColours> shades,
           Array<uint8_t, -1, -1, kWidth / kShrink> out) {
  require_row_each(batch, out);
  require(out.shape(1) > 0 && out.shape(1) <= kHeight / kShrink, "the picture has 1 to 60 rows");
  const nb::gil_scoped_release released;
  batch.draw_small(shades.data(), kHeight - out.shape(1) * kShrink, out.data());
}

template <auto draw>
void window(Batch& batch, Array<const uint8_t, kColours> shades, uint8_t shade, int left, int above,
            int top, Array<uint8_t, -1, -1, -1, -1> out) {
  require_row_each(batch, out);
  require(out.shape(1) <= kHeight / kShrink && out.shape(2) <= kWidth / kShrink,
          "a window is no larger than the picture");
  const int channels = out.shape(3);
  require(channels == 1 || channels == kChannels, "a window has 1 channel or 4");
  const int height = out.shape(1) * kShrink, width = out.shape(2) * kShrink;
  require(left >= 0 && left < width && above >= 0 && above < height && top >= 0 && top <= kHeight,
          "a window holds the place that it follows");
  const nb::gil_scoped_release released;
  (batch.*draw)(shades.data(), {shade, left, above, width, height, top, channels}, out.data());
}

// Runs a program from `pc` with the 6502's own timing. Gives the registers at the start, and then
// at the first instruction that begins at least `stride` cycles after the one before.
std::vector<std::array<int64_t, 7>> trace(const Program& program, uint16_t pc, int cycle,
                                          int stride, int count) {
  const auto translation = Translation::make(program.cartridge, false);
  const auto state = std::make_unique<State>();
  Machine machine{program.cartridge, translation.get(), Options{false, false}, *state};
  machine.power_on();
  Cpu& cpu = state->cpu;
  cpu.pc = pc;
  cpu.cycle = cycle;
  std::vector<std::array<int64_t, 7>> rows;
  while (count-- > 0) {
    rows.push_back({cpu.pc, cpu.a, cpu.x, cpu.y, cpu.flags, cpu.sp, cpu.cycle});
    machine.run_cpu(cpu.cycle + stride);
  }
  return rows;
}

}  // namespace

NB_MODULE(_core, module) {
  bind_convolution(module);
  bind_encoder(module);

  // Opaque, so that no state can be loaded unchecked.
  nb::class_<State>(module, "State")
      .def("__init__",
           [](State* state, nb::bytes bytes) {
             new (state) State(state_from_bytes({bytes.c_str(), bytes.size()}));
           })
      .def("__bytes__", [](const State& state) { return nb::bytes(&state, sizeof state); });

  nb::class_<Program>(module, "Program")
      .def("__init__", [](Program* program,
                          nb::bytes rom) { new (program) Program({rom.c_str(), rom.size()}); })
      .def_prop_ro("translated", [](const Program& program) { return bool(program.translation); })
      .def("trace", trace, "pc"_a, "cycle"_a, "stride"_a, "count"_a);

  nb::class_<Batch>(module, "Batch")
      .def("__init__", create, "program"_a, "size"_a, "threads"_a, "skip_idle"_a, "translate"_a,
           nb::keep_alive<1, 2>())
      .def_prop_ro("ram", ram, nb::rv_policy::reference_internal)
      .def("watch", watch)
      .def("run", run, "buttons"_a, "played"_a.noconvert(), "stopped"_a.noconvert())
      .def("draw_rgb", rgb, "palette"_a, "torn"_a, "out"_a.noconvert())
      .def("draw_small", small, "shades"_a, "out"_a.noconvert())
      .def("draw_window", window<&Batch::draw_window>, "shades"_a, "shade"_a, "left"_a, "above"_a,
           "top"_a, "out"_a.noconvert())
      .def("draw_tracked", window<&Batch::draw_tracked>, "shades"_a, "shade"_a, "left"_a, "above"_a,
           "top"_a, "out"_a.noconvert())
      .def("track", follow)
      .def("tracked",
           [](Batch& batch, int index) {
             const Point place = batch.state(index).tracked;
             return std::array{place.x, place.y};
           })
      .def("save", [](Batch& batch, int index) { return State(batch.state(index)); })
      .def("load", [](Batch& batch, int index, const State& state) { batch.state(index) = state; });
}
