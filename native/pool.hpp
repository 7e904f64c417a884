// A thread pool for jobs of a few microseconds each.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace nes {

class Pool {
 public:
  Pool(int threads, int count);  // `threads` counts the caller's
  ~Pool();

  // Calls job(0) to job(count - 1) and returns when all are done. The caller takes jobs too, so it
  // never waits for a worker to wake.
  void run(const std::function<void(int)>& job);

 private:
  struct alignas(64) Slot {
    std::atomic<bool> open{false};
  };

  void work(int thread);
  void take_jobs(int thread);

  const int threads_;
  std::vector<Slot> slots_;
  const std::function<void(int)>* job_ = nullptr;
  std::atomic<unsigned> round_{0};
  std::atomic<int> unfinished_{0}, sleepers_{0};
  std::atomic<bool> closing_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace nes
