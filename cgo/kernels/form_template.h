// Defines a form. The file that includes this sets
//   FORM          its name,
//   LANES         the floats in a vector,
//   TARGET        the attribute that lets a function use such vectors, and
//   TILE_VECTORS  how many vectors of each of six rows the registers hold: 2 or 4.
#include "form.h"
#include "form_gates.h"
#include "form_product.h"

const tfk_form FORM = {
    .lanes = LANES,
    .multiply = multiply,
    .accumulate = accumulate,
    .forward = {[TFK_SIMPLE] = simple_forward, [TFK_LSTM] = lstm_forward, [TFK_GRU] = gru_forward,
                [TFK_GRU_RESET_BEFORE] = reset_before_forward},
    .backward = {[TFK_SIMPLE] = simple_backward, [TFK_LSTM] = lstm_backward, [TFK_GRU] = gru_backward,
                 [TFK_GRU_RESET_BEFORE] = reset_before_backward},
    .reset_state = reset_state,
    .candidate_gradient = candidate_gradient,
};
