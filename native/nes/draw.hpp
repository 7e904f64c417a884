// Turns a Scene into pixels.
#pragma once

#include <cstdint>
#include <vector>

#include "nes/scene.hpp"

namespace nes {

constexpr int kColours = 64;
constexpr int kShrink = 4;
constexpr int kChannels = 4;

// Writes three bytes for each of a picture's first `pixels`, given three for each NES colour.
void draw_rgb(const Screen& screen, const uint8_t* rgb, uint8_t* out,
              int pixels = kHeight * kWidth);

// Gives each NES colour a shade, and writes the mean, rounded down, of each kShrink x kShrink
// block from line `top` on. `top` is a multiple of kShrink.
void draw_small(const Screen& screen, const uint8_t* shades, int top, uint8_t* out);

// A part of the picture that follows the pixels of one shade. Lengths are in pixels.
struct Window {
  int shade;          // it follows the mean place of these, rounded down
  int left, above;    // how far it reaches from there
  int width, height;  // multiples of kShrink, and at most kWidth and kHeight
  int top;            // lines above this one are searched, but not shown
  // With kChannels, a shade is so many fields of 2 bits, lowest first, and a block gets a byte for
  // each: 80 times the field's mean.
  int channels = 1;

  int bytes() const { return width / kShrink * (height / kShrink) * channels; }
};

// As draw_small, of a window. What lies outside the picture is 0. With no pixel of the shade in
// sight, the window is around the picture's centre.
void draw_window(const Screen& screen, const uint8_t* shades, Window window, uint8_t* out);

// A colour that only one figure has, and the lines from its lowest pixel down to the figure's feet.
struct Mark {
  int colour, drop;
};

// Where the figure's feet are, or `last` if no mark is in sight. Marks within kNear pixels of
// `last` count before any others, and earlier marks before later ones.
constexpr int kNear = 32;
Point track(const Screen& screen, const std::vector<Mark>& marks, Point last);

// As draw_window, around a given place. The colour of the picture's first pixel gets shade 0.
void draw_around(const Screen& screen, const uint8_t* shades, Window window, Point centre,
                 uint8_t* out);

}  // namespace nes
