// Runs a command, passes SIGTERM on to it, and prints its CPU time in ms and its peak memory in KiB.
// This is a separate C program because a child's peak memory starts at the size of its parent, and
// Python would be too large a parent.

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;

static void forward_signal(int number) { kill(child, number); }

static double millis(struct timeval time) { return time.tv_sec * 1e3 + time.tv_usec / 1e3; }

int main(int count, char **arguments) {
  if (count < 2 || (child = fork()) < 0) return 2;
  if (child == 0) {
    execv(arguments[1], arguments + 1);
    perror(arguments[1]);
    return 2;
  }
  signal(SIGTERM, forward_signal);
  int status;
  struct rusage usage;
  if (wait4(child, &status, 0, &usage) < 0) return 2;
  fprintf(stderr, "\n%f %ld\n", millis(usage.ru_utime) + millis(usage.ru_stime), usage.ru_maxrss);
  return status != 0;
}
