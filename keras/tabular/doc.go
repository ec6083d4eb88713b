// Package tabular goes from a table of rows to a model, and from there to answers.
//
// A [Model] knows its data. Its [Schema] names the columns that it takes and the classes that
// it tells apart, and travels in its .keras file and its export. Tables are matched with it by
// name, so the order of their columns does not matter, and further ones are ignored.
package tabular
