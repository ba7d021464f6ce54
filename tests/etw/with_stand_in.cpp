// Makes a program that knows nothing of the stand-in load it.
#include "tests/etw/stand_in.h"

extern const std::size_t kWritesAtStart = gcevents::test::EtwWrites();
