#define FORM tfk_avx512
#define LANES 16
#define TARGET __attribute__((target("avx512f")))
#define TILE_VECTORS 4
#include "form_template.h"
