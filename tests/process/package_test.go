// Package process tests what shows only in a whole process: memory, crashes, limits,
// concurrency and clusters. It needs Linux.
package process

import "github.com/tfgopher/tfgopher/internal/testing/expect"

var succeed = expect.NoError
