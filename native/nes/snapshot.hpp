// A State to and from bytes that may have come from anywhere.
#pragma once

#include <string_view>

#include "nes/machine.hpp"

namespace nes {

// The bytes are the State's own. Throws std::invalid_argument unless they are of a state that is
// safe to run and to draw: every field that bounds a loop or indexes an array is checked.
State state_from_bytes(std::string_view bytes);

}  // namespace nes
