// The synthesiser's part of mario._core.
#include "bindings/arrays.hpp"
#include "sound/synthesiser.hpp"

using namespace nb::literals;
using namespace sound;

namespace {

void create(Synthesiser* synthesiser, bool pal, double frames_per_second) {
  require(frames_per_second >= 1 && frames_per_second <= 1000, "that is no console's frame rate");
  new (synthesiser) Synthesiser(pal ? kPal : kNtsc, frames_per_second);
}

nb::bytes play_frame(Synthesiser& synthesiser, Array<const int32_t, -1, 3> rows, int cycles) {
  require(cycles > 0, "a frame takes at least one cycle");
  std::vector<nes::SoundEvent> events;
  for (size_t i = 0; i < rows.shape(0); ++i) events.push_back({rows(i, 0), rows(i, 1), rows(i, 2)});
  const std::vector<int16_t> samples = synthesiser.play_frame(events, cycles);
  return nb::bytes(samples.data(), samples.size() * sizeof(int16_t));
}

}  // namespace

void bind_sound(nb::module_& module) {
  module.attr("SAMPLE_RATE") = kSampleRate;
  nb::class_<Synthesiser>(module, "Synthesiser")
      .def("__init__", create, "pal"_a, "frames_per_second"_a)
      .def("play_frame", play_frame, "events"_a, "cycles"_a);
}
