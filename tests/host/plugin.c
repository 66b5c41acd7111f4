/* A plug-in with the archive linked into it. */
#include <sylvite/sylvite.h>

enum { kSide = 200 };

/* The sum of a row of ones, from a product large enough for threads; or -1. */
float plugin_run(void) {
  static const int64_t kShape[] = {kSide, kSide};
  static float ones[kSide * kSide];
  static float sums[kSide * kSide];
  const sylvite_tensor a = {
      .data = ones, .ndim = 2, .dtype = {SYLVITE_FLOAT, 32, 1}, .shape = kShape};
  sylvite_tensor out = a;
  out.data = sums;
  for (int i = 0; i < kSide * kSide; ++i) ones[i] = 1;

  /* A failure too, since its message is kept for the thread. */
  if (sylvite_matmul(NULL, &a, NULL, &out, NULL) == SYLVITE_OK) return -1;
  return sylvite_matmul(NULL, &a, &a, &out, NULL) == SYLVITE_OK ? sums[kSide * kSide - 1] : -1;
}
