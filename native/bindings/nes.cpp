// The Python module mario._core, and the emulator's part of it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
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

auto view_of_each(Batch& batch, uint8_t* first, size_t size) {
  return nb::ndarray<nb::numpy, uint8_t>(first, {size_t(batch.size()), size}, nb::handle(),
                                         {Batch::stride(), 1});
}
auto ram(Batch& batch) { return view_of_each(batch, batch.state(0).ram, kRamSize); }
auto work_ram(Batch& batch) {
  return view_of_each(batch, batch.state(0).board.work_ram, kWorkRamSize);
}

void gather(Batch& batch, Array<const uint16_t, -1> addresses, Array<uint8_t, -1, -1> out,
            const std::optional<int>& only) {
  const size_t count = addresses.shape(0), rows = only ? 1 : batch.size();
  require(out.shape(0) == rows && out.shape(1) == count, "each machine needs one row");
  for (size_t row = 0; row < rows; ++row) {
    batch.peek(only.value_or(row), addresses.data(), count, out.data() + row * count);
  }
}

// Without a game pak, the bytes must be of a state under nes-py's timing, which fit any such pak.
void create_state(Snapshot* snapshot, nb::bytes data, std::shared_ptr<GamePak> pak) {
  Layout any_of_nes_py{};
  any_of_nes_py.nes_py_timing = true;
  const std::string_view bytes(data.c_str(), data.size());
  check_state(bytes, pak ? Layout(pak->program.cartridge) : any_of_nes_py);
  new (snapshot) Snapshot{std::string(bytes), pak};
}

Snapshot state_from_parts(std::shared_ptr<GamePak> pak, nb::handle given) {
  Parts parts;
  const auto memory = [&](const char* name) {
    const auto bytes = nb::cast<nb::bytes>(given.attr(name));  // which `given` keeps alive
    return std::string_view(bytes.c_str(), bytes.size());
  };
  const auto take = [&](const char* name, auto& field) {
    if (nb::try_cast(given.attr(name), field)) return;
    throw nb::value_error(("its " + std::string(name) + " is out of range").c_str());
  };
#define MEMORY(name) parts.name = memory(#name)
#define TAKE(name) take(#name, parts.name)
  MEMORY(ram), MEMORY(work_ram), MEMORY(pattern_ram);
  MEMORY(nametables), MEMORY(palette), MEMORY(sprites);
  TAKE(pc), TAKE(a), TAKE(x), TAKE(y), TAKE(sp), TAKE(flags), TAKE(overshoot);
  TAKE(control), TAKE(mask), TAKE(status), TAKE(sprite_address), TAKE(address), TAKE(next_address);
  TAKE(fine_x), TAKE(second_write), TAKE(read_buffer), TAKE(odd_frame);
  TAKE(writes), TAKE(irq_counter), TAKE(lengths), TAKE(sample_bytes);
  const auto state = std::make_unique<State>();
  const Cartridge& cartridge = pak->program.cartridge;
  Machine machine{cartridge, nullptr, *state};
  set_from_parts(machine, parts);
  return {{reinterpret_cast<const char*>(state.get()), state_size(cartridge)}, pak};
}

void create_pak(GamePak* pak, const Program& program, nb::bytes expansion) {
  require(expansion.size() == 0 || expansion.size() == kExpansionSize,
          "its expansion data has the wrong size");
  const auto* bytes = reinterpret_cast<const uint8_t*>(expansion.c_str());
  new (pak) GamePak{program, {bytes, bytes + expansion.size()}};
}

// Its place in a State.
int in_ram(int address) {
  if (address >= kWorkRamStart && address < kProgramStart) {
    return kWorkRamOffset + address - kWorkRamStart;
  }
  require(address >= 0 && address < kRamSize,
          "a watched or written address must be in RAM or work RAM");
  return address;
}

using ValueByAddress = std::map<int, uint8_t>;
using ValuesByAddress = std::map<int, std::vector<uint8_t>>;

std::vector<Poke> writes_of(const ValueByAddress& value_by_address) {
  std::vector<Poke> writes;
  for (const auto& [address, value] : value_by_address) writes.push_back({in_ram(address), value});
  return writes;
}

std::vector<Watch> watches_of(const ValuesByAddress& values_by_address) {
  std::vector<Watch> watches;
  for (const auto& [address, values] : values_by_address) {
    watches.push_back({in_ram(address), {}});
    for (uint8_t value : values) watches.back().values[value] = true;
  }
  return watches;
}

using WaitFields =
    std::tuple<int, ValueByAddress, ValueByAddress, ValuesByAddress, ValuesByAddress>;

void create_script(Script* script, const std::vector<WaitFields>& fields) {
  std::vector<Wait> waits;
  for (const auto& [frames, first, held, during, until] : fields) {
    waits.push_back(
        {frames, writes_of(first), writes_of(held), watches_of(during), watches_of(until)});
  }
  new (script) Script{std::move(waits)};
}

using Some = std::optional<Batch::Machines>;  // of the machines, or else all

const Batch::Machines& chosen(const Batch& batch, const Some& some, size_t rows) {
  const Batch::Machines& machines = some ? *some : batch.all();
  require(rows == machines.size(), "each machine needs one row");
  for (int index : machines) require(index >= 0 && index < batch.size(), "no such machine");
  return machines;
}

void perform(Batch& batch, const Some& some, const std::vector<const Script*>& scripts) {
  const Batch::Machines& machines = chosen(batch, some, scripts.size());
  std::vector<bool> busy(batch.size());
  for (size_t i = 0; i < machines.size(); ++i) {
    require(scripts[i] && !busy[machines[i]], "each machine follows one script");
    busy[machines[i]] = true;
  }
  const nb::gil_scoped_release released;
  batch.perform(machines, scripts);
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
         Array<uint8_t, -1, kHeight, kWidth, 3> out, const Some& some) {
  const Batch::Machines& machines = chosen(batch, some, out.shape(0));
  const nb::gil_scoped_release released;
  batch.draw_rgb(machines, palette.data(), torn, out.data());
}

void small(Batch& batch, Array<const uint8_t, kColours> shades,
           Array<uint8_t, -1, -1, kWidth / kShrink> out, const Some& some) {
  const Batch::Machines& machines = chosen(batch, some, out.shape(0));
  require(out.shape(1) > 0 && out.shape(1) <= kHeight / kShrink, "the picture has 1 to 60 rows");
  const nb::gil_scoped_release released;
  batch.draw_small(machines, shades.data(), kHeight - out.shape(1) * kShrink, out.data());
}

template <auto draw>
void window(Batch& batch, Array<const uint8_t, kColours> shades, uint8_t shade, int left, int above,
            int top, Array<uint8_t, -1, -1, -1, -1> out, const Some& some) {
  const Batch::Machines& machines = chosen(batch, some, out.shape(0));
  require(out.shape(1) <= kHeight / kShrink && out.shape(2) <= kWidth / kShrink,
          "a window is no larger than the picture");
  const int channels = out.shape(3);
  require(channels == 1 || channels == kChannels, "a window has 1 channel or 4");
  const int height = out.shape(1) * kShrink, width = out.shape(2) * kShrink;
  require(left >= 0 && left < width && above >= 0 && above < height && top >= 0 && top <= kHeight,
          "a window holds the place that it follows");
  const nb::gil_scoped_release released;
  (batch.*draw)(machines, shades.data(), {shade, left, above, width, height, top, channels},
                out.data());
}

// Of each finished picture: its sprites, and then its last line's scroll and the tracked x and y.
void lay_out(Batch& batch, Array<uint8_t, -1, 64, 4> sprites, Array<int64_t, -1, 3> places,
             const Some& some) {
  const Batch::Machines& machines = chosen(batch, some, sprites.shape(0));
  require(places.shape(0) == machines.size(), "each machine needs one row");
  for (size_t row = 0; row < machines.size(); ++row) {
    const State& state = batch.state(machines[row]);
    const Scene& scene = state.ppu.finished;
    std::memcpy(&sprites(row, 0, 0), scene.sprites, sizeof scene.sprites);
    places(row, 0) = scene.lines[kHeight - 1].scroll_x();
    places(row, 1) = state.tracked.x, places(row, 2) = state.tracked.y;
  }
}

// Runs a program from `pc`. Gives the registers at the start, and then
// at the first instruction that begins at least `stride` cycles after the one before.
std::vector<std::array<int64_t, 7>> trace(const Program& program, uint16_t pc, int cycle,
                                          int stride, int count) {
  const auto state = std::make_unique<State>();
  Machine machine{program.cartridge, program.translation.get(), *state, false};
  machine.power_on();
  Cpu& cpu = state->cpu;
  cpu.pc = pc;
  cpu.cycle = cycle;
  std::vector<std::array<int64_t, 7>> rows;
  while (count-- > 0) {
    rows.push_back({cpu.pc, cpu.a, cpu.x, cpu.y, cpu.flags, cpu.sp, cpu.cycle});
    const int64_t until = cpu.cycle + stride;
    while (cpu.cycle < until && !cpu.jammed) machine.run_cpu(until);
  }
  return rows;
}

}  // namespace

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // a daemon thread keeps objects alive at exit, which is no leak
  bind_convolution(module);
  bind_encoder(module);
  bind_sound(module);

  nb::class_<Program>(module, "Program")
      .def(
          "__init__",
          [](Program* program, nb::bytes rom, bool nes_py_timing) {
            new (program) Program({rom.c_str(), rom.size()}, nes_py_timing);
          },
          "rom"_a, "nes_py_timing"_a = false)
      .def_prop_ro("translated", [](const Program& program) { return bool(program.translation); })
      .def("trace", trace, "pc"_a, "cycle"_a, "stride"_a, "count"_a);

  nb::class_<GamePak>(module, "GamePak")
      .def("__init__", create_pak, nb::keep_alive<1, 2>())
      .def_prop_ro("expansion", [](const GamePak& pak) {
        return nb::bytes(pak.expansion.data(), pak.expansion.size());
      });

  nb::class_<Script>(module, "Script").def("__init__", create_script);

  // Opaque, so that no state can be loaded unchecked. Its bytes leave the game pak out.
  nb::class_<Snapshot>(module, "State")
      .def("__init__", create_state, "data"_a, "pak"_a = nb::none())
      .def_static("from_parts", state_from_parts)
      .def("__bytes__", [](const Snapshot& snapshot) {
        return nb::bytes(snapshot.bytes.data(), snapshot.bytes.size());
      });

  nb::class_<Batch>(module, "Batch")
      .def("__init__", create, "program"_a, "size"_a, "threads"_a, "skip_idle"_a, "translate"_a,
           nb::keep_alive<1, 2>())
      .def_prop_ro("ram", ram, nb::rv_policy::reference_internal)
      .def_prop_ro("work_ram", work_ram, nb::rv_policy::reference_internal)
      .def("gather", gather, "addresses"_a, "out"_a.noconvert(), "machine"_a = nb::none())
      .def("watch", [](Batch& batch,
                       const ValuesByAddress& values) { batch.set_watches(watches_of(values)); })
      .def("perform", perform)
      .def("run", run, "buttons"_a, "played"_a.noconvert(), "stopped"_a.noconvert())
      .def("draw_rgb", rgb, "palette"_a, "torn"_a, "out"_a.noconvert(), "machines"_a = nb::none())
      .def("draw_small", small, "shades"_a, "out"_a.noconvert(), "machines"_a = nb::none())
      .def("draw_window", window<&Batch::draw_window>, "shades"_a, "shade"_a, "left"_a, "above"_a,
           "top"_a, "out"_a.noconvert(), "machines"_a = nb::none())
      .def("draw_tracked", window<&Batch::draw_tracked>, "shades"_a, "shade"_a, "left"_a, "above"_a,
           "top"_a, "out"_a.noconvert(), "machines"_a = nb::none())
      .def("lay_out", lay_out, "sprites"_a.noconvert(), "places"_a.noconvert(),
           "machines"_a = nb::none())
      .def("frames", [](Batch& batch, int index) { return batch.state(index).frames; })
      .def("track", follow)
      .def("tracked",
           [](Batch& batch, int index) {
             const Point place = batch.state(index).tracked;
             return std::array{place.x, place.y};
           })
      .def("listen", &Batch::listen)
      .def("heard",
           [](Batch& batch, int index) {
             const auto events = batch.heard(index);
             return nb::bytes(events.data(), events.size() * sizeof(SoundEvent));
           })
      .def("save", &Batch::save)
      .def("load", &Batch::load)
      .def("insert", &Batch::insert)
      .def("pak", &Batch::pak)
      .def("power_on", &Batch::power_on);
}
