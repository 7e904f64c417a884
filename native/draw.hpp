// Turns a Scene into pixels.
#pragma once

#include <cstdint>

#include "scene.hpp"

namespace nes {

constexpr int kColours = 64;
constexpr int kShrink = 4;

// Writes kHeight x kWidth x 3 bytes, given three for each NES colour.
void draw_rgb(const Cartridge& cartridge, const Scene& scene, const uint8_t* rgb, uint8_t* out);

// Gives each NES colour a shade, and writes the mean, rounded down, of each kShrink x kShrink
// block from line `top` on. `top` is a multiple of kShrink.
void draw_small(const Cartridge& cartridge, const Scene& scene, const uint8_t* shades, int top,
                uint8_t* out);

}  // namespace nes
