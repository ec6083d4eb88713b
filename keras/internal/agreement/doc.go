// Package agreement holds only tests. They compare the families that training
// is made of with Python Keras, in one binary so that Python starts once.
package agreement
