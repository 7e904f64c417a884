// The convolution's part of mario._core.
#include "nn/convolution.hpp"

#include <nanobind/stl/optional.h>

#include "bindings/arrays.hpp"
#include "nn/product.hpp"

using namespace nb::literals;

namespace {

template <class T>
using Array4 = Array<T, -1, -1, -1, -1>;
using Floats = Array4<const float>;
using Means = std::optional<Array<const float, -1, -1, -1>>;

bool fits(size_t depth, size_t channels, size_t side) {
  const auto in_vectors = [](size_t size) { return size > 0 && size % product::kNarrowest == 0; };
  return in_vectors(side * depth) && in_vectors(channels);
}

void require_size(size_t size, size_t expected) {
  require(size == expected, "the arrays don't suit each other");
}

template <class T>
convolution::Shape shape_of(const Array4<const T>& input, const Floats& kernels, size_t stride) {
  const convolution::Shape shape{input.shape(0),   input.shape(1), input.shape(2),  input.shape(3),
                                 kernels.shape(1), stride,         kernels.shape(0)};
  require(fits(shape.depth, shape.channels, shape.side) && stride > 0 &&
              shape.side <= std::min(shape.height, shape.width),
          "the layer doesn't suit the input, or the native code");
  require_size(kernels.size(), shape.channels * shape.patch_size());
  return shape;
}

template <class T>
convolution::Input input_of(convolution::Shape shape, const T* data, const Means& means) {
  if (means) require_size(means->size(), shape.picture_size());
  convolution::Input input{nullptr, nullptr, means ? means->data() : nullptr};
  if constexpr (std::is_same_v<T, float>) {
    input.floats = data;
  } else {
    input.bytes = data;
  }
  return input;
}

template <class T>
void forward(Array4<const T> input, Means means, Floats kernels, Array<const float, -1> bias,
             size_t stride, Array4<float> maps, int threads) {
  const convolution::Shape shape = shape_of(input, kernels, stride);
  const convolution::Input pictures = input_of(shape, input.data(), means);
  require_size(bias.size(), shape.channels);
  require_size(maps.size(), shape.pictures * shape.map_size());
  const nb::gil_scoped_release released;
  convolution::forward(shape, pictures, kernels.data(), bias.data(), maps.data(), threads);
}

template <class T>
void backward(Array4<const T> input, Means means, Floats kernels, Floats maps, Floats grad_output,
              size_t stride, std::optional<Array4<float>> input_grad, Array4<float> kernels_grad,
              Array<float, -1> bias_grad, int threads) {
  const convolution::Shape shape = shape_of(input, kernels, stride);
  const convolution::Input pictures = input_of(shape, input.data(), means);
  require_size(maps.size(), shape.pictures * shape.map_size());
  require_size(grad_output.size(), maps.size());
  if (input_grad) require_size(input_grad->size(), input.size());
  require_size(kernels_grad.size(), kernels.size());
  require_size(bias_grad.size(), shape.channels);
  const convolution::Gradients gradients{kernels_grad.data(), bias_grad.data(),
                                         input_grad ? input_grad->data() : nullptr};
  const nb::gil_scoped_release released;
  convolution::backward(shape, pictures, kernels.data(), maps.data(), grad_output.data(), gradients,
                        threads);
}

// The input is never converted, which could turn floats into bytes.
template <class T>
void bind_for(nb::module_& module) {
  module.def("convolve", forward<T>, "input"_a.noconvert(), "means"_a.none(), "kernels"_a, "bias"_a,
             "stride"_a, "maps"_a.noconvert(), "threads"_a);
  module.def("convolve_backward", backward<T>, "input"_a.noconvert(), "means"_a.none(), "kernels"_a,
             "maps"_a, "grad_output"_a, "stride"_a, "input_grad"_a.noconvert().none(),
             "kernels_grad"_a.noconvert(), "bias_grad"_a.noconvert(), "threads"_a);
}

}  // namespace

void bind_convolution(nb::module_& module) {
  module.def("convolution_fits", fits, "depth"_a, "channels"_a, "side"_a);
  bind_for<uint8_t>(module);
  bind_for<float>(module);
}
