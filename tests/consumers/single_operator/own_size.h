/* The last step of each program in this folder: it holds its own file to MOST_BYTES. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

static int is_small_enough(const char* program) {
  struct stat file;
  if (stat(program, &file) != 0) {
    perror(program);
    return 0;
  }
  printf("%s has %ld bytes, and must have under %d\n", program, file.st_size, MOST_BYTES);
  return file.st_size < MOST_BYTES ? 1 : 0;
}
