#define FORM tfk_avx2
#define LANES 8
#define TARGET __attribute__((target("avx2,fma")))
#define TILE_VECTORS 2
#include "form_template.h"
