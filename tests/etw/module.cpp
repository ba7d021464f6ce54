// A DLL with providers of its own, to load and unload.
#include <etw/events.h>

extern "C" __declspec(dllexport) void FireInfo() { etw::FireInfoB(); }
