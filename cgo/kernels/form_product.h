// The product of two matrices, in tiles whose sums stay in registers.
#include "form.h"
#include "form_vector.h"

enum { TILE_ROWS = 6, WIDEST_TILE = 8 };

#define UNROLLED _Pragma("GCC unroll 8")

// The height and width are constants wherever this is inlined.
INLINE void tile(const tfk_product* p, int64_t row, int64_t first_vector, int height, int width) {
  const float* a[TILE_ROWS];
  vector sums[TILE_ROWS][WIDEST_TILE];
  UNROLLED for (int i = 0; i < height; i++) {
    a[i] = p->a + (p->picks ? p->picks[row + i] : row + i) * p->a_stride;
    UNROLLED for (int j = 0; j < width; j++) sums[i][j] = (vector){0};
  }
  // A counter would be one value more than x86 has registers for.
  const float *b = p->b + first_vector * p->b_panel, *end = b + p->depth * p->b_step;
  for (int64_t at = 0; b != end; at += p->a_step, b += p->b_step) {
    UNROLLED for (int i = 0; i < height; i++) {
      float factor = a[i][at];
      UNROLLED for (int j = 0; j < width; j++) sums[i][j] += factor * load(b + j * p->b_panel);
    }
  }
  float* c = p->c + row * p->c_stride + first_vector * LANES;
  const int64_t c_stride = p->c_stride, addend_stride = p->addend_stride;
  const float* addend = p->addend + row * addend_stride + first_vector * LANES;
  UNROLLED for (int i = 0; i < height; i++) {
    UNROLLED for (int j = 0; j < width; j++) {
      store(c + i * c_stride + j * LANES, sums[i][j] + load(addend + i * addend_stride + j * LANES));
    }
  }
}

#if TILE_VECTORS == 4
#define TILES(F) F(1, 1) F(1, 2) F(1, 4) F(1, 8) F(2, 1) F(2, 2) F(2, 4) F(4, 1) F(4, 2) F(4, 4) F(6, 1) F(6, 2) F(6, 4)
#else
#define TILES(F) F(1, 1) F(1, 2) F(1, 4) F(1, 8) F(2, 1) F(2, 2) F(2, 4) F(4, 1) F(4, 2) F(6, 1) F(6, 2)
#endif

#define DEFINE_TILE(height, width) \
  TARGET static void tile_##height##x##width(const tfk_product* p, int64_t row, int64_t v) { tile(p, row, v, height, width); }
TILES(DEFINE_TILE)

#define LIST_TILE(height, width) [height][width] = tile_##height##x##width,
static void (*const tiles[TILE_ROWS + 1][WIDEST_TILE + 1])(const tfk_product*, int64_t, int64_t) = {TILES(LIST_TILE)};

static int tile_height(int64_t rows) {
  if (rows == 8) return 4;  // twice that is faster than 6 and 2
  return rows >= TILE_ROWS ? TILE_ROWS : rows == 1 ? 1 : rows & ~1;
}

// All rows pass over one strip of b while it is in the cache. Few rows need a wide strip,
// or each sum would wait for its last addition.
static void multiply(const tfk_product* p) {
  int width = p->rows == 1 ? WIDEST_TILE : p->rows < 4 ? 4 : TILE_VECTORS;
  for (int64_t done = 0; done < p->vectors; done += width) {
    while (width > p->vectors - done) width /= 2;
    int64_t first_vector = p->from_right ? p->vectors - done - width : done;
    for (int64_t row = 0, height; row < p->rows; row += height) {
      height = tile_height(p->rows - row);
      tiles[height][width](p, row, first_vector);
    }
  }
}

TARGET static void accumulate(float* sums, const float* addends, int64_t count) {
  int64_t at = 0;
  for (; at + LANES <= count; at += LANES) store(sums + at, load(sums + at) + load(addends + at));
  for (; at < count; at++) sums[at] += addends[at];
}
