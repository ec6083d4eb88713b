// Package safetensors reads and writes named tensors in the safetensors format,
// in which PyTorch's and JAX's models are published.
//
// A set of tensors is one file, such as model.safetensors, or several shards that
// model.safetensors.index.json lists. [Open] and [Write] take the first of those
// names for both.
//
// Tensors keep the type that they are stored in: a float of 16 bits or more, an
// integer, bool or complex64. A file may hold others, such as 8-bit floats, and
// only reading one of those fails.
//
// A file holds no code. Its header is checked against its size before any memory
// is taken for a tensor, and a shard must be in the folder of its index.
package safetensors
