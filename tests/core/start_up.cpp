// A small C++ program that prints how much memory it has, built with and without our events.
#include <fstream>
#include <iostream>

#if defined(WITH_EVENTS)
#include <gc_events/events.h>
#endif

int main() {
#if defined(WITH_EVENTS)
  gc_events::FireGCEnd_V1(1, 0, 0);
#endif
  std::cout << std::ifstream("/proc/self/status").rdbuf();
}
