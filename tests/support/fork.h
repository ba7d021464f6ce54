// For tests of what survives a fork.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>

namespace gcevents::test {

// Whether `condition` is true in a forked child. False if the child dies or hangs.
inline bool HoldsInChild(const std::function<bool()>& condition) {
  std::fflush(nullptr);  // Or a child that calls exit would print our output again.
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(condition() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace gcevents::test
