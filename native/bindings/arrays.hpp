// What the bindings share. They check every shape, so that the core need not.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

namespace nb = nanobind;

template <class T, nb::ssize_t... Shape>
using Array = nb::ndarray<T, nb::shape<Shape...>, nb::c_contig, nb::device::cpu>;

inline void require(bool condition, const char* message) {
  if (!condition) throw nb::value_error(message);
}

void bind_convolution(nb::module_& module);
void bind_encoder(nb::module_& module);
void bind_sound(nb::module_& module);
