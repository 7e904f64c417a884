// The process's threads, for jobs of a few microseconds each. The emulators and the encoder share
// them, so that neither's idle threads spin on the other's cores.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace pool {

// Calls job(0) to job(count - 1) and returns when all are done. The caller is one of the `threads`
// and takes any job that is left, so it never waits for another to wake. While a second caller has
// the pool, it does its jobs itself.
void run(int threads, int count, const std::function<void(int)>& job);

inline int jobs_for(int count, int each) { return (count + each - 1) / each; }

// One job's share of `total` things, at `each` to a job.
struct Span {
  Span(int job, int each, int total)
      : first(job * each), count(std::min<int>(each, total - first)) {}
  size_t first;
  int count;
};

}  // namespace pool
