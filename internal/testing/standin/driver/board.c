// Counts, the log and faults.
#include "standin.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

board_t* board;
static bool logging;

// The board of a process is the file named by its id in the folder STAND_IN_BOARDS.
__attribute__((constructor)) static void open_board(void) {
  const char* folder = getenv("STAND_IN_BOARDS");
  char* path;
  if (!folder || asprintf(&path, "%s/%d", folder, getpid()) < 0) fault("STAND_IN_BOARDS is not set");
  int file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file < 0 || ftruncate(file, sizeof *board)) fault("cannot make %s: %m", path);
  board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (board == MAP_FAILED) fault("cannot map %s: %m", path);
  close(file);
  free(path);
  logging = getenv("STAND_IN_LOG");
}

static void print_line(const char* format, va_list arguments) {
  char line[1024];
  vsnprintf(line, sizeof line, format, arguments);
  fprintf(stderr, "stand-in: %s\n", line);
}

void fault(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_line(format, arguments);
  abort();
}

void log_event(const char* format, ...) {
  if (!logging) return;
  va_list arguments;
  va_start(arguments, format);
  print_line(format, arguments);
  va_end(arguments);
}

void* new_handle(void) {
  static atomic_uintptr_t last = 0x1000;
  return (void*)(last += 16);
}

void count_launch(const char* name) {
  board->launches[current_gpu]++;
  log_event("launch on GPU %d: %s", current_gpu, name);
}

int launch_on(const char* name, const void* const* data, size_t count) {
  for (size_t i = 0; i < count; i++) need_reachable(name, i, data[i]);
  count_launch(name);
  return 0;
}
