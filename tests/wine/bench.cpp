// The ETW path up to the Win32 call, under Wine. What Windows then does with an event is not in it.
#include <cstdio>
#include <sstream>

#include "tests/wine/wine.h"

int main() {
  using namespace gcevents::test;
  if (!IsOnPath("wine") || !exists(WindowsPrograms() / "etw_timing.exe")) {
    std::puts("ETW: not measured: needs wine and MinGW-w64");
    return 0;
  }
  double generated = 0;
  double by_hand = 0;
  std::istringstream(OutputOf(UnderWine("etw_timing.exe"))) >> generated >> by_hand;
  std::printf(
      "RATIO ETW up to EventWriteTransfer, against descriptors filled in by hand: "
      "%.4g / %.4g ns = %.3fx (no goal)\n",
      generated, by_hand, generated / by_hand);
}
