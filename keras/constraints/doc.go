// Package constraints has Keras's limits on weights, which an optimizer
// enforces after each step.
//
// A norm is taken over Axes, which is the first axis by default: for a Dense
// kernel, the weights into each unit. For each filter of a Conv2D kernel it is
// {0, 1, 2}. An empty list that is not nil stands for all axes.
package constraints
