/* A C99 program that runs each operator once. */
#include <sylvite/sylvite.h>

#include <math.h>
#include <stdint.h>
#include <stdio.h>

static const int64_t kTwoByTwo[] = {2, 2};

static sylvite_tensor matrix(void* data, uint8_t code) {
  const sylvite_tensor tensor = {
      .data = data, .ndim = 2, .dtype = {code, 32, 1}, .shape = kTwoByTwo};
  return tensor;
}

int main(void) {
  float table[] = {1, 2, 3, 4};
  int32_t rows[] = {0, 1, 1, 1};
  float sums[4];
  float products[4];
  const sylvite_tensor weight = matrix(table, SYLVITE_FLOAT);
  const sylvite_tensor indices = matrix(rows, SYLVITE_INT);
  const sylvite_tensor pooled = matrix(sums, SYLVITE_FLOAT);
  const sylvite_tensor scores = matrix(products, SYLVITE_FLOAT);
  const sylvite_matmul_options options = {.struct_size = sizeof options, .transpose_b = 1};

  if (sylvite_embedding_bag(NULL, &weight, &indices, NULL, &pooled, NULL) != SYLVITE_OK ||
      sylvite_matmul(NULL, &pooled, &weight, &scores, &options) != SYLVITE_OK ||
      sylvite_logcumsumexp(NULL, &scores, 0, &scores, NULL) != SYLVITE_OK) {
    puts(sylvite_last_error());
    return 1;
  }
  printf("Sylvite %s gives %f\n", sylvite_version(), products[2]);
  return fabs(products[2] - log(exp(16) + exp(22))) < 1e-5 ? 0 : 1;
}
