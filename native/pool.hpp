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
  explicit Pool(int threads);  // counting the caller's
  ~Pool();

  // Calls job(0) to job(count - 1) and returns when all are done. The caller takes jobs too, so it
  // never waits for a worker to wake.
  void run(int count, const std::function<void(int)>& job);

 private:
  void work();
  void take_jobs();

  const std::function<void(int)>* job_ = nullptr;
  std::atomic<int> untaken_{0}, unfinished_{0}, sleepers_{0};
  std::atomic<bool> closing_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace nes
