/* A cuBLAS that loads and cannot start, as one does that is newer than the driver. */
#include <stdlib.h>

/* NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's. */
int cublasCreate_v2(void) { return 1; }
const char* cublasGetStatusString(void) { return "version " VERSION " cannot start"; }

void cublasDestroy_v2(void) { abort(); }
void cublasSetMathMode(void) { abort(); }
void cublasSetStream_v2(void) { abort(); }
void cublasSetWorkspace_v2(void) { abort(); }
void cublasGemmEx_64(void) { abort(); }
void cublasGemmStridedBatchedEx_64(void) { abort(); }
void cublasGemmBatchedEx_64(void) { abort(); }
/* NOLINTEND(readability-identifier-naming) */
