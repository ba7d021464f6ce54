// Preloaded, this answers perf_event_open as Linux did before 6.12.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <cerrno>

// The C library's is variadic, and reads the same six registers.
extern "C" [[gnu::visibility("default")]] long syscall(long number, long a, long b, long c, long d, long e,
                                                       long f) {
  const auto* event = reinterpret_cast<const perf_event_attr*>(a);
  if (number == SYS_perf_event_open && event->inherit && (event->sample_type & PERF_SAMPLE_READ) != 0) {
    errno = EINVAL;
    return -1;
  }
  return reinterpret_cast<decltype(&syscall)>(dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
