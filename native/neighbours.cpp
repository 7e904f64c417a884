#include "neighbours.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <system_error>

namespace neighbours {
namespace {

struct Group {
  std::atomic<bool>* waiting;  // by rank, in memory that they share
  int rank, count, cores;
};

// Neither it nor its page is ever freed, since a thread of the pool may be reading them.
std::atomic<const Group*> joined{nullptr};

}  // namespace

void join(int file, int rank, int count, int cores) {
  void* page = mmap(nullptr, count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (page == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  joined = new Group{static_cast<std::atomic<bool>*>(page), rank, count, cores};
}

void leave() { joined = nullptr; }

void set_waiting(bool waiting) {
  if (const Group* group = joined) group->waiting[group->rank] = waiting;
}

bool is_waiting() {
  const Group* group = joined;
  return group && group->waiting[group->rank];
}

int cores() {
  const Group* group = joined;
  if (!group) return 0;
  int busy = 1, ahead = 0;  // those of lower rank get any odd cores
  for (int rank = 0; rank < group->count; ++rank) {
    const bool other_is_busy = rank != group->rank && !group->waiting[rank];
    busy += other_is_busy;
    ahead += other_is_busy && rank < group->rank;
  }
  return group->cores / busy + (ahead < group->cores % busy);
}

}  // namespace neighbours
