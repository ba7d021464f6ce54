// For descriptors that the program may close behind our back, and get the numbers of for files of its own.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <initializer_list>

namespace gcevents::eventpipe::os {

// Moves a descriptor to or above the first of `floors` that the limit allows, and returns its number. That
// keeps clear of a closed standard stream, and of the numbers that the program would reuse first.
inline int MoveUp(int number, std::initializer_list<int> floors) {
  if (number < 0) return number;
  for (const int lowest : floors) {
    const int moved = fcntl(number, F_DUPFD_CLOEXEC, lowest);
    if (moved < 0) continue;
    close(number);
    return moved;
  }
  return number;
}

inline bool IsSameFile(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

inline bool LeadsTo(int number, const struct stat& file) {
  struct stat now{};
  return fstat(number, &now) == 0 && IsSameFile(now, file);
}

}  // namespace gcevents::eventpipe::os
