// Vectors of floats and their activations, in the vector extensions of GCC and Clang.
#ifndef TFK_FORM_VECTOR_H
#define TFK_FORM_VECTOR_H

#include <stdint.h>

#define INLINE TARGET static inline __attribute__((always_inline))

typedef float vector __attribute__((vector_size(4 * LANES)));
typedef uint32_t bits __attribute__((vector_size(4 * LANES)));
typedef float unaligned __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

INLINE vector load(const float* from) { return *(const unaligned*)from; }
INLINE void store(float* to, vector x) { *(unaligned*)to = x; }

// Beyond this, an exponential is no normal float.
#define EXPONENT_LIMIT 87.0f

// A NaN fails the comparison, and so stays.
INLINE vector clamp_exponent(vector x) {
  bits sign = (bits)x & 0x80000000u, beyond = (bits)((vector)((bits)x ^ sign) > EXPONENT_LIMIT);
  bits limit = sign | (bits)((vector){0} + EXPONENT_LIMIT);
  return (vector)((limit & beyond) | ((bits)x & ~beyond));
}

// With x = n·ln 2 + r, eˣ - 1 is 2ⁿ(eʳ - 1) + 2ⁿ - 1, which is accurate near zero too.
INLINE vector exp_minus_one(vector x) {
  const float rounder = 0x1.8p23f;  // adding it leaves the nearest integer in the lowest bits
  const float log2_e = 1.44269504f, ln2_high = 0x1.62ep-1f, ln2_low = 3.19461849e-5f;
  x = clamp_exponent(x);
  vector shifted = x * log2_e + rounder, n = shifted - rounder;
  vector r = x - n * ln2_high - n * ln2_low, r2 = r * r;
  // Taylor's series, in pairs of terms that need not wait for each other.
  vector series = (r * (1.0f / 6) + 0.5f) + r2 * ((r * (1.0f / 120) + 1.0f / 24) + r2 * (r * (1.0f / 5040) + 1.0f / 720));
  vector power = (vector)(((bits)shifted + 127) << 23);
  return power * (r2 * series + r) + (power - 1.0f);
}

INLINE vector sigmoid(vector x) {
  vector y = 1.0f / (exp_minus_one(-x) + 2.0f);
  return (vector)((bits)y & ~(bits)(x < -EXPONENT_LIMIT));
}

INLINE vector hyperbolic_tangent(vector x) {
  vector e = exp_minus_one(x + x);
  return e / (e + 2.0f);
}

// The slopes take the activation's result.
INLINE vector sigmoid_slope(vector y) { return y * (1.0f - y); }
INLINE vector tanh_slope(vector y) { return 1.0f - y * y; }

#endif
