// Package tabular goes from a table of rows to a model, and from there to answers.
//
// [OpenTable] opens a file, and [Train] builds and trains a model for it. [Model.Evaluate], [Model.Score] and
// [Model.Export] take it from there. [Describe] puts the same features in front of your own layers, and [Fit] trains any model.
//
// A [Model] knows its data. Its [Schema] names the columns that it takes and the classes that
// it tells apart, and travels in its .keras file and its export. Tables are matched with it by
// name, so the order of their columns does not matter, and further ones are ignored.
package tabular
