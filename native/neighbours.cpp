#include "neighbours.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

namespace neighbours {
namespace {

// What a process tells the others. It begins as zeros.
struct alignas(128) Notice {
  std::atomic<bool> waiting;
  std::atomic<bool> may_trade;  // once in a task. Whoever clears it does
  std::atomic<int> step, thread, core;
};

struct Group {
  Notice* notices;  // by rank, in memory that they share
  int rank, count, cores;

  Notice& own() const { return notices[rank]; }
};

// Neither it nor its page is ever freed, since a thread of the pool may be reading them.
std::atomic<const Group*> joined{nullptr};

#ifdef __linux__
void note_place(Notice& own) {
  own.thread = syscall(SYS_gettid);
  own.core = sched_getcpu();
}

// A thread is moved by allowing it one core for a moment. The scheduler then leaves it there.
bool trade_cores(const Notice& own, const Notice& other) {
  const int threads[] = {other.thread, own.thread}, goals[] = {own.core, other.core};
  cpu_set_t allowed[2];
  for (int i : {0, 1}) {
    if (sched_getaffinity(threads[i], sizeof(cpu_set_t), &allowed[i])) return false;
    if (goals[0] == goals[1] || !CPU_ISSET(goals[i], &allowed[i])) return false;
  }
  bool moved = true;
  for (int i : {0, 1}) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(goals[i], &only);
    moved = moved && !sched_setaffinity(threads[i], sizeof only, &only);
  }
  for (int i : {0, 1}) sched_setaffinity(threads[i], sizeof(cpu_set_t), &allowed[i]);
  return moved;
}
#else
void note_place(Notice&) {}
bool trade_cores(const Notice&, const Notice&) { return false; }
#endif

Notice* hindmost(const Group& group) {
  Notice* last = &group.own();
  for (Notice* each = group.notices; each < group.notices + group.count; ++each) {
    if (each->may_trade && each->step < last->step) last = each;
  }
  return last;
}

}  // namespace

void join(int file, int rank, int count, int cores) {
  const size_t size = count * sizeof(Notice);
  void* page = MAP_FAILED;
  if (!ftruncate(file, size))
    page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (page == MAP_FAILED) throw std::system_error(errno, std::generic_category());
  joined = new Group{static_cast<Notice*>(page), rank, count, cores};
}

void leave() { joined = nullptr; }

void set_waiting(bool waiting) {
  if (const Group* group = joined) group->own().waiting = waiting;
}

bool is_waiting() {
  const Group* group = joined;
  return group && group->own().waiting;
}

int cores() {
  const Group* group = joined;
  if (!group) return 0;
  int busy = 1, ahead = 0;  // those of lower rank get any odd cores
  for (int rank = 0; rank < group->count; ++rank) {
    const bool other_is_busy = rank != group->rank && !group->notices[rank].waiting;
    busy += other_is_busy;
    ahead += other_is_busy && rank < group->rank;
  }
  return group->cores / busy + (ahead < group->cores % busy);
}

bool pace(int step, int steps) {
  const Group* group = joined;
  if (!group) return false;
  Notice& own = group->own();
  note_place(own);
  own.step = step;
  if (step == 0) own.may_trade = true;
  if (step == steps - 1) own.may_trade = false;
  if (!own.may_trade) return false;
  // The time has come when each has as much left to do as the other has done.
  Notice* other = hindmost(*group);
  if (other->step >= step || other->step + step < steps - 1) return false;
  return own.may_trade.exchange(false) && other->may_trade.exchange(false) &&
         trade_cores(own, *other);
}

}  // namespace neighbours
