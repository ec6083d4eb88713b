// Package pretrained loads the models that are published for Python's transformers and
// sentence-transformers, runs them, fine-tunes them and saves them again.
//
// [Load] takes a folder, or hf://OWNER/NAME[@REVISION] for the Hugging Face hub. What a [Model]
// then does depends on its [Task]: [Model.Embed], [Model.Classify], [Model.Rerank],
// [Model.Entities] or [Model.Answer]. Each takes any number of texts of any length.
//
// Inside is an ordinary Keras model of stock layers, which [Model.Keras] returns. Its tokenizer, labels
// and settings are attachments of that model, so they travel in its .keras file and its export.
//
// Weights are read from safetensors only, and no code of a repository runs.
//
// # Adding a family
//
// A family is one file, such as distilbert.go, and a row in family.go. The file has a struct for its
// config.json, and applies layers under the names of PyTorch's modules. The builder reads each
// variable from the weight of that name and notes the pair, from which a folder is written again.
package pretrained
