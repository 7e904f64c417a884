#include "nes/executable.hpp"

#include <algorithm>

#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>
#endif
#if defined(__APPLE__)
#include <libkern/OSCacheControl.h>
#include <pthread.h>
#endif

namespace nes {

#if defined(_WIN32)

std::shared_ptr<uint8_t> make_executable(const std::vector<uint8_t>& code) {
  void* pages = VirtualAlloc(nullptr, code.size(), MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
  if (!pages) return nullptr;
  const std::shared_ptr<uint8_t> copy(static_cast<uint8_t*>(pages),
                                      [](void* pages) { VirtualFree(pages, 0, MEM_RELEASE); });
  std::copy(code.begin(), code.end(), copy.get());
  DWORD before;
  if (!VirtualProtect(pages, code.size(), PAGE_EXECUTE_READ, &before)) return nullptr;
  FlushInstructionCache(GetCurrentProcess(), pages, code.size());
  return copy;
}

#else

namespace {

std::shared_ptr<uint8_t> map_pages(size_t size, int protection, int flags) {
  void* pages = mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  return {static_cast<uint8_t*>(pages), [size](void* pages) { munmap(pages, size); }};
}

}  // namespace

#if defined(__APPLE__)

// A process that may not have new code is refused MAP_JIT. On Apple silicon such pages are either
// writable or executable, and each thread chooses which.
std::shared_ptr<uint8_t> make_executable(const std::vector<uint8_t>& code) {
  const auto copy = map_pages(code.size(), PROT_READ | PROT_WRITE | PROT_EXEC, MAP_JIT);
  if (!copy) return nullptr;
  pthread_jit_write_protect_np(false);
  std::copy(code.begin(), code.end(), copy.get());
  pthread_jit_write_protect_np(true);
  sys_icache_invalidate(copy.get(), code.size());
  return copy;
}

#else

std::shared_ptr<uint8_t> make_executable(const std::vector<uint8_t>& code) {
  const auto copy = map_pages(code.size(), PROT_READ | PROT_WRITE, 0);
  if (!copy) return nullptr;
  std::copy(code.begin(), code.end(), copy.get());
  char* const first = reinterpret_cast<char*>(copy.get());
  __builtin___clear_cache(first, first + code.size());
  return mprotect(first, code.size(), PROT_READ | PROT_EXEC) == 0 ? copy : nullptr;
}

#endif
#endif

}  // namespace nes
