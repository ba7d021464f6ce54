// What diagnostics needs from the operating system, sockets aside.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <string>

namespace gcevents::gc::process {

std::uint32_t Id();
std::string CommandLine();
// Empty if unset. A set-user-id program takes no orders from its caller's environment.
std::string Environment(const char* name);

// On a new thread that takes no signals, not even for a file that outgrows its limit. Throws
// std::system_error if there is no thread to be had.
std::future<void> RunInBackground(std::function<void()> work);

}  // namespace gcevents::gc::process
