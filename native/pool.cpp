#include "pool.hpp"

#include <chrono>

namespace nes {

// Waking a thread costs as much as a job, so a worker stays up through the network's turn between
// two steps. It sleeps through an update, which needs its core.
constexpr std::chrono::microseconds kStayAwake{800};

Pool::Pool(int threads) {
  for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { work(); });
}

Pool::~Pool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (auto& worker : workers_) worker.join();
}

void Pool::run(int count, const std::function<void(int)>& job) {
  job_ = &job;
  unfinished_ = count;
  untaken_ = count;
  if (sleepers_ > 0 && count > 1) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
  take_jobs();
  while (unfinished_ > 0) std::this_thread::yield();
}

void Pool::take_jobs() {
  for (int left = untaken_; left > 0;) {
    if (!untaken_.compare_exchange_weak(left, left - 1)) continue;
    (*job_)(left - 1);
    --unfinished_;
    left = untaken_;
  }
}

void Pool::work() {
  using Clock = std::chrono::steady_clock;
  const auto called = [this] { return untaken_ > 0 || closing_; };
  while (!closing_) {
    take_jobs();
    const auto bedtime = Clock::now() + kStayAwake;
    while (!called() && Clock::now() < bedtime) std::this_thread::yield();
    if (called()) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, called);
    --sleepers_;
  }
}

}  // namespace nes
