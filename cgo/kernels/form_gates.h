// What each cell does between its products, and the gradients of that.
#include "form.h"
#include "form_vector.h"

// The last vector of a gate spills into the next gate. So it goes first, and the gates in
// their order, and whatever spilled is written over.
#define EACH_VECTOR(s, at) for (int64_t at = ((s).units - 1) / LANES * LANES; at >= 0; at -= LANES)

#define GATE(sums, gate) ((sums) + (gate) * s.units + at)
#define SLOT(slot) (s.kept + (slot) * s.slot_size + at)
#define SUM(gate) (load(GATE(s.of_x, gate)) + load(GATE(s.of_h, gate)))

// Each function copies its step, so that the compiler knows that no store changes it.

TARGET static void simple_forward(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) {
    vector h = hyperbolic_tangent(SUM(0));
    store(SLOT(TFK_H), load(s.h + at));
    store(SLOT(TFK_SIMPLE_OUTPUT), h);
    store(s.h + at, h);
  }
}

// Going back, each cell leaves in h the part of its gradient that passes through no product.
TARGET static void simple_backward(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) {
    store(GATE(s.of_x, 0), load(s.h + at) * tanh_slope(load(SLOT(TFK_SIMPLE_OUTPUT))));
    store(s.h + at, (vector){0});
  }
}

TARGET static void lstm_forward(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) {
    vector input = sigmoid(SUM(0)), forget = sigmoid(SUM(1)), candidate = hyperbolic_tangent(SUM(2)), output = sigmoid(SUM(3));
    vector c = load(s.c + at);
    store(SLOT(TFK_C), c);
    store(SLOT(TFK_INPUT), input);
    store(SLOT(TFK_FORGET), forget);
    store(SLOT(TFK_NEW_C), candidate);
    store(SLOT(TFK_OUTPUT), output);
    store(s.c + at, forget * c + input * candidate);
  }
  // In a loop of its own, this activation need not wait for the others.
  EACH_VECTOR(s, at) {
    vector tanh_c = hyperbolic_tangent(load(s.c + at));
    store(SLOT(TFK_H), load(s.h + at));
    store(SLOT(TFK_TANH_C), tanh_c);
    store(s.h + at, load(SLOT(TFK_OUTPUT)) * tanh_c);
  }
}

TARGET static void lstm_backward(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) {
    vector input = load(SLOT(TFK_INPUT)), forget = load(SLOT(TFK_FORGET)), candidate = load(SLOT(TFK_NEW_C));
    vector output = load(SLOT(TFK_OUTPUT)), tanh_c = load(SLOT(TFK_TANH_C));
    vector dh = load(s.h + at), dc = load(s.c + at) + dh * output * tanh_slope(tanh_c);
    store(GATE(s.of_x, 0), dc * candidate * sigmoid_slope(input));
    store(GATE(s.of_x, 1), dc * load(SLOT(TFK_C)) * sigmoid_slope(forget));
    store(GATE(s.of_x, 2), dc * input * tanh_slope(candidate));
    store(GATE(s.of_x, 3), dh * tanh_c * sigmoid_slope(output));
    store(s.c + at, dc * forget);
    store(s.h + at, (vector){0});
  }
}

// Ends a step of either GRU. An infinite state stays so, as in Keras.
INLINE void blend(const tfk_step s, int64_t at, vector candidate_sum) {
  vector h = load(s.h + at), update = load(SLOT(TFK_UPDATE)), candidate = hyperbolic_tangent(candidate_sum);
  store(SLOT(TFK_H), h);
  store(SLOT(TFK_NEW_H), candidate);
  store(s.h + at, update * h + (1.0f - update) * candidate);
}

TARGET static void open_gates(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) {
    store(SLOT(TFK_UPDATE), sigmoid(SUM(0)));
    store(SLOT(TFK_RESET), sigmoid(SUM(1)));
  }
}

TARGET static void gru_forward(const tfk_step* step) {
  const tfk_step s = *step;
  open_gates(step);
  EACH_VECTOR(s, at) {
    vector term = load(GATE(s.of_h, 2));
    store(SLOT(TFK_RESET_TERM), term);
    blend(s, at, load(GATE(s.of_x, 2)) + load(SLOT(TFK_RESET)) * term);
  }
}

TARGET static void reset_state(const tfk_step* step) {
  const tfk_step s = *step;
  open_gates(step);
  EACH_VECTOR(s, at) store(SLOT(TFK_RESET_TERM), load(SLOT(TFK_RESET)) * load(s.h + at));
}

TARGET static void reset_before_forward(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) blend(s, at, SUM(2));
}

// These two return the gradient of a gate's sum.
INLINE vector of_update(const tfk_step s, int64_t at) {
  return load(s.h + at) * (load(SLOT(TFK_H)) - load(SLOT(TFK_NEW_H))) * sigmoid_slope(load(SLOT(TFK_UPDATE)));
}

INLINE vector of_candidate(const tfk_step s, int64_t at) {
  return load(s.h + at) * (1.0f - load(SLOT(TFK_UPDATE))) * tanh_slope(load(SLOT(TFK_NEW_H)));
}

TARGET static void gru_backward(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) {
    vector reset = load(SLOT(TFK_RESET)), d_update = of_update(s, at), d_candidate = of_candidate(s, at);
    vector d_reset = d_candidate * load(SLOT(TFK_RESET_TERM)) * sigmoid_slope(reset);
    store(GATE(s.of_x, 0), d_update);
    store(GATE(s.of_x, 1), d_reset);
    store(GATE(s.of_x, 2), d_candidate);
    store(GATE(s.of_h, 0), d_update);
    store(GATE(s.of_h, 1), d_reset);
    store(GATE(s.of_h, 2), d_candidate * reset);
    store(s.h + at, load(s.h + at) * load(SLOT(TFK_UPDATE)));
  }
}

TARGET static void candidate_gradient(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) store(GATE(s.of_x, 2), of_candidate(s, at));
}

TARGET static void reset_before_backward(const tfk_step* step) {
  const tfk_step s = *step;
  EACH_VECTOR(s, at) {
    vector reset = load(SLOT(TFK_RESET)), d_term = load(s.of_reset + at);
    store(GATE(s.of_x, 0), of_update(s, at));
    store(GATE(s.of_x, 1), d_term * load(SLOT(TFK_H)) * sigmoid_slope(reset));
    store(GATE(s.of_x, 2), of_candidate(s, at));  // again, since the reset gate may spill into it
    store(s.h + at, load(s.h + at) * load(SLOT(TFK_UPDATE)) + d_term * reset);
  }
}
