#include "neighbours.hpp"

#include "bindings/arrays.hpp"

void bind_neighbours(nb::module_& module) {
  module.def("join_neighbours", [](int file, int rank, int count, int cores) {
    require(rank >= 0 && rank < count && cores > 0, "a rank is below the count, and needs a core");
    neighbours::join(file, rank, count, cores);
  });
  module.def("leave_neighbours", neighbours::leave);
  module.def("set_waiting", neighbours::set_waiting);
  module.def("cores_among_neighbours", neighbours::cores);
  module.def("pace_neighbours", neighbours::pace);
}
