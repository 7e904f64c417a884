#include "pool.hpp"

#include <algorithm>
#include <chrono>

namespace nes {

// Waking a thread costs as much as a job, so a worker stays up through the network's turn between
// two steps. It sleeps through an update, which needs its core.
constexpr std::chrono::microseconds kStayAwake{800};

// Waits a moment. Pausing leaves a shared core to its other hardware thread, which a bare loop of
// yields does not; the yield lets a thread that has no core at all have this one.
static void relax() {
  for (int i = 0; i < 64; ++i) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  std::this_thread::yield();
}

Pool::Pool(int threads, int count) : threads_(std::clamp(threads, 1, count)), slots_(count) {
  for (int i = 1; i < threads_; ++i) workers_.emplace_back([this, i] { work(i); });
}

Pool::~Pool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (auto& worker : workers_) worker.join();
}

void Pool::run(const std::function<void(int)>& job) {
  job_ = &job;
  unfinished_ = slots_.size();
  for (Slot& slot : slots_) slot.open.store(true, std::memory_order_release);
  ++round_;
  if (sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
  take_jobs(0);
  while (unfinished_ > 0) relax();
}

// A thread does its own share first, whose data is in its cache, then helps from the far end.
void Pool::take_jobs(int thread) {
  const int count = slots_.size();
  const int first = thread * count / threads_, own = (thread + 1) * count / threads_ - first;
  int done = 0;
  for (int i = 0; i < count; ++i) {
    const int index = (first + (i < own ? i : count + own - 1 - i)) % count;
    if (!slots_[index].open || !slots_[index].open.exchange(false)) continue;
    (*job_)(index);
    ++done;
  }
  unfinished_ -= done;
}

void Pool::work(int thread) {
  using Clock = std::chrono::steady_clock;
  unsigned seen = 0;
  const auto called = [&] { return round_ != seen || closing_; };
  while (!closing_) {
    seen = round_;
    take_jobs(thread);
    const auto bedtime = Clock::now() + kStayAwake;
    while (!called() && Clock::now() < bedtime) relax();
    if (called()) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, called);
    --sleepers_;
  }
}

}  // namespace nes
