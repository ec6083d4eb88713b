// The form for any CPU: the compiler turns its vectors into SSE2, NEON or plain arithmetic.
#define FORM tfk_portable
#define LANES 4
#define TARGET
#ifdef __aarch64__
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif
#include "form_template.h"

const tfk_form* tfk_choose_form(int64_t lanes) {
#ifdef __x86_64__
  if (lanes >= 16 && __builtin_cpu_supports("avx512f")) return &tfk_avx512;
  if (lanes >= 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &tfk_avx2;
#endif
  (void)lanes;
  return &tfk_portable;
}
