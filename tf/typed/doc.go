// Package typed runs a model on Go values: a struct goes in, and a struct comes out.
//
//	type Customer struct {
//		Age  *float32 `tf:"age"`
//		Plan string   `tf:"plan"`
//	}
//	type Score struct {
//		Churned       bool      `tf:"prediction"`
//		Probabilities []float32 `tf:"probabilities"`
//	}
//	predictor, err := typed.NewPredictor[Customer, Score](signature)
//	score, err := predictor.Predict(ctx, Customer{Plan: "basic"})
//
// # Names
//
// A field's name is that of its tf tag, else that of its json tag, else its own. It matches the input
// or output of that name, or else the one that differs only in case, spaces and punctuation. The tag
// "-" leaves a field out. The fields of an embedded struct count as the outer struct's.
//
// Every input that is not optional needs a field, and every field of the answer an output. A row may have other fields. Those
// that have a tf tag must be for training: named "target", "sample_weight" or as an output. The option
// optional, as in `tf:"region,optional"`, lets a model lack a field's input or output.
//
// Fields with the same tf tag are the values of one vector, in their order. For a model with one input
// or one output, the row may be the value itself, such as a [4]float32.
//
// # Types
//
//   - A float tensor takes floats, integers and bools, and gives floats.
//   - An integer tensor takes integers and bools, and gives those and floats. A value that does not fit is an error.
//   - A string tensor takes and gives strings, []byte, integers, bools, and types with MarshalText
//     and UnmarshalText. With the option string, as in `tf:"size,string"`, it takes and gives floats too.
//   - A [time.Time] is text in RFC 3339, or the seconds since 1970 in an int64 or float64 tensor. For
//     an input of four floats, or with the option parts, it is the year, the month, the day and the hours since midnight.
//
// Arrays and slices, nested to any depth, hold the axes after the batch's. Axes of size 1 may be left
// out, and a flat array or slice fits any shape of its size. The slices of a batch need equal lengths.
//
// # Missing values
//
// A nil pointer, a zero time and an sql.Null that is not valid are missing values. They become NaN in a
// float tensor and "" in a string tensor, and are an error in others. In an answer, NaN and "" leave a pointer nil.
package typed
