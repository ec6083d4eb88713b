// Package layers holds the layers of Keras, and what it takes to write one.
//
// A layer is a pointer to a struct whose fields are its settings. A zero field
// means Keras's default. The first use builds the layer: it makes its weights
// and reads its settings, and changing them afterwards has no effect. Only
// [Base.Frozen] and [Base.Policy] are read again. A built layer is safe for
// concurrent use.
//
// [Apply] runs a layer on real tensors, or wires it into a model when they come
// from keras.Input. [ApplyWith] also takes named arguments and returns several
// outputs. [NewCall] runs layers under a tape or in training mode.
//
// # Masks
//
// A mask is a bool tensor that travels with a value and says which of its steps
// are real. An [Embedding] with MaskZero starts one, the layers that keep the
// steps pass it on, and losses and metrics leave out what it hides. As in Keras,
// plain ops and the other layers drop it; [MaskOf] and [WithMask] carry it across.
//
// # Recurrent layers
//
// On a CPU, an [LSTM], [GRU] or [SimpleRNN] with the default activations and no
// recurrent dropout trains in a loop over chunks of 8 steps, with a backward loop that
// is written for it. Masked steps are squeezed out and the samples are sorted by length,
// so that each chunk leaves out the samples that have ended. Other cells, and all
// exports, use a plain loop or an unrolled one.
//
// # Writing a layer
//
// Embed [Base] in a struct and give it the two methods of [Layer]. Build gets
// weights, sublayers and random numbers from its [Builder]. Call does the maths,
// and takes all else from its [Call]. To save the layer in a model's file, tag
// its settings with their names there, as in `keras:"units"`, and [Register] it.
// The tags give Keras's config JSON in both directions, as they do for the layers here.
package layers
