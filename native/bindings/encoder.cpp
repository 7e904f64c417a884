// The encoder's part of mario._core.
#include "nn/encoder.hpp"

#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "bindings/arrays.hpp"
#include "nn/sparse.hpp"

using namespace nb::literals;

namespace {

using Pixels = Array<const uint8_t, -1, -1, -1, -1>;  // [pictures, height, width, depth]
using Actions = Array<const int64_t, -1, -1>;
// In the order of encoder::Layers. The first is [channels, side, side, depth].
template <class Float>
using Layers = std::tuple<Array<Float, -1, -1, -1, -1>, Array<Float, -1>, Array<Float, -1, -1>,
                          Array<Float, -1>, Array<Float, -1, -1>>;

template <class Float>
encoder::Layers<Float> pointers(const Layers<Float>& layers) {
  return std::apply([](auto&... each) { return encoder::Layers<Float>{each.data()...}; }, layers);
}

bool fits(int depth, int channels, int side, int map_size, int hidden) {
  return side * depth > 0 && side * depth % patches::kLanes == 0 && channels > 0 &&
         channels % patches::kLanes == 0 && channels <= patches::kMostChannels && map_size > 0 &&
         map_size % sparse::kStrip == 0 && hidden > 0 && hidden % sparse::kStrip == 0;
}

template <class Float>
encoder::Shape shape_of(const Pixels& pixels, const Actions& actions, const Layers<Float>& layers,
                        bool layer_norm) {
  const auto& [kernels, kernels_bias, dense, dense_bias, rows] = layers;
  const int pictures = pixels.shape(0), depth = pixels.shape(3), ages = actions.shape(1);
  const int channels = kernels.shape(0), side = kernels.shape(1), hidden = dense.shape(1);
  require(fits(depth, channels, side, dense.shape(0), hidden) && ages > 0,
          "the native encoder takes no layers of these sizes");
  const encoder::Shape shape{
      {pictures, int(pixels.shape(1)), int(pixels.shape(2)) * depth, side, side * depth, channels},
      hidden,
      ages,
      int(rows.shape(0)) / ages,
      layer_norm};
  require(int(kernels.shape(2)) == side && int(kernels.shape(3)) == depth &&
              int(dense.shape(0)) == shape.map_size(),
          "the weights don't suit the pixels");
  require(int(kernels_bias.size()) == channels && int(dense_bias.size()) == hidden &&
              int(rows.shape(1)) == hidden && int(rows.shape(0)) == ages * shape.kinds,
          "the weights don't suit each other");
  require(int(actions.shape(0)) == pictures &&
              std::all_of(actions.data(), actions.data() + actions.size(),
                          [&](int64_t action) { return action >= 0 && action < shape.kinds; }),
          "the past actions don't suit the pixels or the weights");
  return shape;
}

auto sizes(encoder::Shape shape) {
  const auto [pictures, height, pitch, side, run, channels] = shape.patches;
  return std::tuple(pictures, height, pitch, side, run, channels, shape.hidden, shape.ages,
                    shape.kinds);
}

template <class Features>
void require_features(encoder::Shape shape, const Features& features) {
  require(int(features.shape(0)) == shape.pictures() && int(features.shape(1)) == shape.hidden,
          "the features don't suit the pixels or the weights");
}

encoder::Trace encode(Pixels pixels, Actions actions, Layers<const float> weights, bool layer_norm,
                      Array<float, -1, -1> features, int threads) {
  const encoder::Shape shape = shape_of(pixels, actions, weights, layer_norm);
  require_features(shape, features);
  const nb::gil_scoped_release released;
  return encoder::forward(shape, {pixels.data(), actions.data()}, pointers(weights),
                          features.data(), threads);
}

void backward(const encoder::Trace& trace, Pixels pixels, Actions actions,
              Layers<const float> weights, Array<const float, -1, -1> features,
              Array<const float, -1, -1> grad_output, Layers<float> gradients, int threads) {
  const encoder::Shape shape = trace.shape;
  require(sizes(shape_of(pixels, actions, weights, false)) == sizes(shape) &&
              sizes(shape_of(pixels, actions, gradients, false)) == sizes(shape),
          "the arrays don't suit the forward pass");
  require_features(shape, features);
  require_features(shape, grad_output);
  const nb::gil_scoped_release released;
  encoder::backward(trace, {pixels.data(), actions.data()}, pointers(weights), features.data(),
                    grad_output.data(), pointers(gradients), threads);
}

}  // namespace

void bind_encoder(nb::module_& module) {
  module.def("encoder_fits", fits, "depth"_a, "channels"_a, "side"_a, "map_size"_a, "hidden"_a);
  module.def("encode", encode, "pixels"_a, "actions"_a, "weights"_a, "layer_norm"_a,
             "features"_a.noconvert(), "threads"_a);
  nb::class_<encoder::Trace>(module, "Trace")
      .def("backward", backward, "pixels"_a, "actions"_a, "weights"_a, "features"_a,
           "grad_output"_a, "gradients"_a.noconvert(), "threads"_a);
}
