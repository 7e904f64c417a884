// Memory that can be run, which each system grants in its own way.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace nes {

// A copy of the machine code that can be called. Null where the system forbids new code.
std::shared_ptr<uint8_t> make_executable(const std::vector<uint8_t>& code);

}  // namespace nes
