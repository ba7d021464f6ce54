// USDT probe sites, for generated code. A site is a function that takes an event's values, one 64-bit
// word for each field. It holds a nop for tracers to trap on, and an ELF note that describes it:
// https://sourceware.org/systemtap/wiki/UserSpaceProbeImplementation
//
// sys/sdt.h cannot write these notes: it wants a variable for each semaphore, and at most 12 arguments.
#pragma once

#include <gcevents/event.h>

// The CMake target defines this. Other builds get probes wherever they can work.
#if !defined(GCEVENTS_WITH_USDT)
#if defined(__linux__) && defined(__LP64__)
#define GCEVENTS_WITH_USDT 1
#else
#define GCEVENTS_WITH_USDT 0
#endif
#endif

#if GCEVENTS_WITH_USDT

namespace gcevents::usdt {

// Where the semaphore of events[index] lies, from the start of the array.
constexpr std::size_t SemaphoreOffset(std::size_t index) {
  return index * sizeof(Event) + offsetof(Event, audience) + std::countr_zero(audience::kUsdt) / 8;
}

}  // namespace gcevents::usdt

// An argument that is word `offset / 8` of the values, for those that get no register.
#if defined(__aarch64__)
#define GCEVENTS_USDT_AT(offset) "[%[values], " #offset "]"
#define GCEVENTS_USDT_PAGE_BYTES 65536
#else
#define GCEVENTS_USDT_AT(offset) #offset "(%[values])"
#define GCEVENTS_USDT_PAGE_BYTES 4096
#endif

// For the definition of an array of events, which `symbol` then names in assembly. Tracers expect
// semaphores in `.probes`. The kernel finds one by its offset in the file, in the first writable mapping
// of that page, so the array starts a page: lld would map a shared one twice.
#define GCEVENTS_USDT_SEMAPHORES __attribute__((used, section(".probes"), aligned(GCEVENTS_USDT_PAGE_BYTES)))
#define GCEVENTS_USDT_SYMBOL(symbol) __asm__(symbol)
#define GCEVENTS_USDT_SITE(function) function

// Gives a function a frame pointer whatever the compiler's flags, so that `perf record -g` gets from a
// site to the caller of the fire function.
#define GCEVENTS_USDT_KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address(0)))

// The body of a site. `arguments` is the note's text, and the operands that it names follow. The event's
// address is an operand only so that no linker folds two sites into one. `.stapsdt.base` is marked as code
// because perf takes it to lie as far from its place in the file as the sites do, which lld does not give
// to data.
#define GCEVENTS_USDT_PROBE(provider, name, events, symbol, index, arguments, ...)                    \
  __asm__ volatile(                                                                                   \
      "990: nop\n"                                                                                    \
      ".ifndef _.stapsdt.base\n"                                                                      \
      ".pushsection .stapsdt.base, \"axGR\", \"progbits\", .stapsdt.base, comdat\n"                   \
      ".weak _.stapsdt.base\n"                                                                        \
      ".hidden _.stapsdt.base\n"                                                                      \
      "_.stapsdt.base: .space 1\n"                                                                    \
      ".size _.stapsdt.base, 1\n"                                                                     \
      ".popsection\n"                                                                                 \
      ".endif\n"                                                                                      \
      ".pushsection .note.stapsdt, \"\", \"note\"\n"                                                  \
      ".balign 4\n"                                                                                   \
      ".4byte 8, 992f - 991f, 3\n"                                                                    \
      ".asciz \"stapsdt\"\n"                                                                          \
      "991: .8byte 990b, _.stapsdt.base, " symbol                                                     \
      " + %c[semaphore]\n"                                                                            \
      ".asciz \"" provider "\", \"" name "\", \"" arguments                                           \
      "\"\n"                                                                                          \
      "992: .balign 4\n"                                                                              \
      ".popsection"                                                                                   \
      :                                                                                               \
      : [semaphore] "n"(::gcevents::usdt::SemaphoreOffset(index)), "r"(&(events)[index]), __VA_ARGS__ \
      : "memory")

#else

#define GCEVENTS_USDT_SEMAPHORES
#define GCEVENTS_USDT_SYMBOL(symbol)
#define GCEVENTS_USDT_SITE(function) nullptr
#define GCEVENTS_USDT_KEEP_FRAME()

#endif
