#include <sample/events.h>

extern "C" __attribute__((visibility("default"))) void FireFromModule(std::uint32_t number) {
  sample::FireStep_V1(number);
}
