// The Python module mario._core. Shapes are checked here, so that the core need not.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <memory>

#include "batch.hpp"
#include "draw.hpp"
#include "patches.hpp"

namespace nb = nanobind;
using namespace nb::literals;
using namespace nes;

namespace {

template <class T, nb::ssize_t... Shape>
using Array = nb::ndarray<T, nb::shape<Shape...>, nb::c_contig, nb::device::cpu>;

void require(bool condition, const char* message) {
  if (!condition) throw nb::value_error(message);
}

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

bool run(Batch& batch, Array<const uint8_t, -1, -1> buttons, Array<int32_t, -1> played,
         Array<bool, -1> stopped) {
  require_row_each(batch, buttons, played, stopped);
  const nb::gil_scoped_release released;
  return batch.run(buttons.data(), buttons.shape(1), played.data(), stopped.data());
}

void rgb(Batch& batch, Array<const uint8_t, kColours, 3> palette,
         Array<uint8_t, -1, kHeight, kWidth, 3> out) {
  require_row_each(batch, out);
  const nb::gil_scoped_release released;
  batch.draw_rgb(palette.data(), out.data());
}

void small(Batch& batch, Array<const uint8_t, kColours> shades,
           Array<uint8_t, -1, -1, kWidth / kShrink> out) {
  require_row_each(batch, out);
  require(out.shape(1) > 0 && out.shape(1) <= kHeight / kShrink, "the picture has 1 to 60 rows");
  const nb::gil_scoped_release released;
  batch.draw_small(shades.data(), kHeight - out.shape(1) * kShrink, out.data());
}

void window(Batch& batch, Array<const uint8_t, kColours> shades, uint8_t shade, int left, int above,
            int top, Array<uint8_t, -1, -1, -1> out) {
  require_row_each(batch, out);
  require(out.shape(1) <= kHeight / kShrink && out.shape(2) <= kWidth / kShrink,
          "a window is no larger than the picture");
  const int height = out.shape(1) * kShrink, width = out.shape(2) * kShrink;
  require(left >= 0 && left < width && above >= 0 && above < height && top >= 0 && top <= kHeight,
          "a window holds the place that it follows");
  const nb::gil_scoped_release released;
  batch.draw_window(shades.data(), {shade, left, above, width, height, top}, out.data());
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

template <class T>
using Four = Array<T, -1, -1, -1, -1>;

// Pixels are [pictures, height, width, depth], and weights [channels, side, side, depth].
template <class Weights, class Bias, class Maps>
patches::Shape shape_of(const Four<const uint8_t>& pixels, const Weights& weights, const Bias& bias,
                        const Maps& maps) {
  const int depth = pixels.shape(3), channels = weights.shape(0), side = weights.shape(1);
  const patches::Shape shape{int(pixels.shape(0)),
                             int(pixels.shape(1)),
                             int(pixels.shape(2)) * depth,
                             side,
                             side * depth,
                             channels};
  require(shape.run > 0 && shape.run % patches::kLanes == 0 && channels % patches::kLanes == 0 &&
              channels <= patches::kMostChannels && int(weights.shape(2)) == side &&
              int(weights.shape(3)) == depth,
          "the weights don't suit the pixels");
  require(maps.size() == size_t(shape.pictures) * shape.rows() * shape.columns() * channels,
          "the maps don't suit the pixels");
  require(int(bias.size()) == channels, "each channel needs one bias");
  return shape;
}

void convolve_patches(Four<const uint8_t> pixels, Four<const float> weights,
                      Array<const float, -1> bias, Four<float> maps) {
  const patches::Shape shape = shape_of(pixels, weights, bias, maps);
  const nb::gil_scoped_release released;
  patches::forward(shape, pixels.data(), weights.data(), bias.data(), maps.data());
}

void patches_gradient(Four<const uint8_t> pixels, Four<const float> maps,
                      Four<const float> gradient, Four<float> weights, Array<float, -1> bias) {
  const patches::Shape shape = shape_of(pixels, weights, bias, maps);
  require(gradient.size() == maps.size(), "the gradient doesn't suit the maps");
  const nb::gil_scoped_release released;
  patches::backward(shape, pixels.data(), maps.data(), gradient.data(), weights.data(),
                    bias.data());
}

}  // namespace

NB_MODULE(_core, module) {
  module.def("convolve_patches", convolve_patches, "pixels"_a, "weights"_a, "bias"_a,
             "maps"_a.noconvert());
  module.def("patches_gradient", patches_gradient, "pixels"_a, "maps"_a, "gradient"_a,
             "weights"_a.noconvert(), "bias"_a.noconvert());

  // Opaque, so that no state can be loaded that a machine did not reach.
  nb::class_<State>(module, "State").def("__bytes__", [](const State& state) {
    return nb::bytes(&state, sizeof state);
  });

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
      .def("draw_rgb", rgb, "palette"_a, "out"_a.noconvert())
      .def("draw_small", small, "shades"_a, "out"_a.noconvert())
      .def("draw_window", window, "shades"_a, "shade"_a, "left"_a, "above"_a, "top"_a,
           "out"_a.noconvert())
      .def("save", [](Batch& batch, int index) { return State(batch.state(index)); })
      .def("load", [](Batch& batch, int index, const State& state) { batch.state(index) = state; });
}
