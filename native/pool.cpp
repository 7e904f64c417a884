#include "pool.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace pool {
namespace {

constexpr int kMostThreads = 64;
// Waking a thread costs as much as several jobs, so it stays up through Python's turn between two
// calls.
constexpr std::chrono::microseconds kStayAwake{2000};

// Pausing leaves a shared core to its other hardware thread, which a bare loop of yields does not.
// The yield lets a thread that has no core at all have this one.
template <class Condition>
bool comes_true_soon(Condition condition) {
  for (int i = 0; i < 256; ++i) {
    if (condition()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  std::this_thread::yield();
  return false;
}

// The jobs that one thread is dealt. It takes them from the front, and helpers from the back, so
// that a job mostly runs on the core whose cache has its data from the last call.
class alignas(128) Hand {
 public:
  void deal(int first, int end) {
    left_ = Range{first, end};
    if (!asleep_) return;
    const std::lock_guard lock(mutex_);
    wake_.notify_one();
  }

  // -1 if none is left.
  int take(bool from_front) {
    for (Range left = left_; left.first < left.end;) {
      const Range rest{left.first + from_front, left.end - !from_front};
      if (left_.compare_exchange_weak(left, rest)) return from_front ? left.first : rest.end;
    }
    return -1;
  }

  void wait_for_jobs() {
    using Clock = std::chrono::steady_clock;
    const auto any = [this] {
      const Range left = left_;
      return left.first < left.end;
    };
    for (const auto bedtime = Clock::now() + kStayAwake; Clock::now() < bedtime;) {
      if (comes_true_soon(any)) return;
    }
    std::unique_lock lock(mutex_);
    asleep_ = true;
    if (!any()) wake_.wait(lock);  // once woken it stays up, even if it came too late for this call
    asleep_ = false;
  }

 private:
  struct alignas(8) Range {
    int first, end;
  };

  std::atomic<Range> left_{Range{0, 0}};
  std::atomic<bool> asleep_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

class Pool {
 public:
  std::mutex in_use;

  void run(int threads, int first, int end, const std::function<void(int)>& job) {
    const int64_t count = end - first;
    for (; started_ < threads; ++started_) std::thread(&Pool::work, this, started_).detach();
    job_ = &job;
    threads_ = threads;
    unfinished_ = count;
    for (int i = threads - 1; i >= 0; --i) {
      hands_[i].deal(first + count * i / threads, first + count * (i + 1) / threads);
    }
    take_jobs(0);
    while (!comes_true_soon([this] { return unfinished_ == 0; })) continue;
  }

 private:
  void take_jobs(int thread) {
    const int threads = threads_;
    int done = 0;
    for (int i = 0; i < threads; ++i) {
      Hand& hand = hands_[i ? (thread + i) % threads : thread];
      for (int index; (index = hand.take(i == 0)) >= 0; ++done) (*job_)(index);
    }
    unfinished_ -= done;
  }

  [[noreturn]] void work(int thread) {
    for (;;) {
      hands_[thread].wait_for_jobs();
      take_jobs(thread);
    }
  }

  int started_ = 1;  // the caller's thread counts
  const std::function<void(int)>* job_ = nullptr;
  std::atomic<int> threads_{1}, unfinished_{0};
  Hand hands_[kMostThreads];
};

// Never deleted, since its threads last as long as the process.
Pool* the_pool = new Pool;

#if !defined(_WIN32)
// A fork has none of those threads.
[[maybe_unused]] const int kAtFork = pthread_atfork(nullptr, nullptr, [] { the_pool = new Pool; });
#endif

}  // namespace

void run(int threads, int count, const std::function<void(int)>& job) {
  for (int index = 0; index < count; ++index) {
    const int now = std::min({threads, count - index, kMostThreads});
    if (now > 1) {
      const std::unique_lock lock(the_pool->in_use, std::try_to_lock);
      if (lock) return the_pool->run(now, index, count, job);
    }
    job(index);
  }
}

}  // namespace pool
