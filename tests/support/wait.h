#pragma once

#include <chrono>
#include <thread>

namespace gcevents::test {

// Polls `condition`. The limit only keeps a broken test from hanging; no test measures speed with it.
template <class Condition>
bool WaitUntil(Condition condition, std::chrono::seconds limit = std::chrono::seconds(60)) {
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > limit) return false;
    // Short waits stay precise, for benchmarks that time a command.
    std::this_thread::sleep_for(std::chrono::microseconds(100) + waited / 200);
  }
  return true;
}

}  // namespace gcevents::test
