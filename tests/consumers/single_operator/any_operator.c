/* A program that uses a context and the one operator OPERATOR. */
#include <sylvite/sylvite.h>

#include <stdio.h>

#include "own_size.h"

/* Operators differ in their arguments. To the linker, this is as good as a call. */
static void (*volatile const kUsed)(void) = (void (*)(void))OPERATOR;

int main(int argc, char** argv) {
  sylvite_context* context = NULL;
  if (sylvite_context_create(NULL, &context) != SYLVITE_OK) {
    puts(sylvite_last_error());
    return 1;
  }
  sylvite_context_destroy(context);
  return argc > 0 && kUsed != NULL && is_small_enough(argv[0]) ? 0 : 1;
}
