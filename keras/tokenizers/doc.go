// Package tokenizers turns text into the token ids that a pretrained model takes.
// It is pure Go, and gives the ids of Hugging Face's tokenizers library.
//
// [Load] reads a model's folder: its tokenizer.json with a WordPiece, BPE or
// Unigram model, or else its vocab.txt, or its vocab.json and merges.txt. A
// component that is not supported is an error that names it.
//
// A [Tokenizer] is safe for concurrent use. Its time grows with the length of the
// text, and no faster, but for a logarithm within one word of BPE. Where
// [Options.MaxLength] keeps the start of a long text, little more than that start is worked on.
//
// Offsets count bytes, so that they slice the Go string; Python's count characters.
// A byte that is not valid UTF-8 is read as U+FFFD. Nothing is padded, and the
// truncation that a tokenizer.json asks for is not applied: the caller chooses.
package tokenizers

//go:generate go run ../../internal/gen/unicodegen ../..
