// The process's threads, for jobs of a few microseconds each. The emulators and the encoder share
// them, so that neither's idle threads spin on the other's cores.
#pragma once

#include <functional>

namespace pool {

// Calls job(0) to job(count - 1) and returns when all are done. The caller is one of the `threads`
// and takes any job that is left, so it never waits for another to wake. While a second caller has
// the pool, it does all its jobs itself.
void run(int threads, int count, const std::function<void(int)>& job);

}  // namespace pool
