// Package api tests what users are promised: the Go API, the routes, the stored
// formats, the manual and the wording of errors.
package api

import "github.com/tfgopher/tfgopher/internal/testing/expect"

var succeed = expect.NoError
