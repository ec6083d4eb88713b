package main

import (
	"log"
	"os"
	"strings"
)

func Example() {
	const events = `{"Action":"output","Package":"a","Test":"TestFine","Output":"    a_test.go:1: chatter\n"}
{"Action":"pass","Package":"a","Test":"TestFine"}
{"Action":"output","Package":"b","Test":"TestWrong","Output":"=== RUN   TestWrong\n"}
{"Action":"output","Package":"b","Test":"TestWrong","Output":"    b_test.go:7: got 1, want 2\n"}
{"Action":"fail","Package":"b","Test":"TestWrong"}
{"Action":"output","Package":"a","Test":"TestGPU","Output":"    a_test.go:2: chatter\n"}
{"Action":"output","Package":"a","Test":"TestGPU","Output":"    a_test.go:3: it needs a GPU\n"}
{"Action":"skip","Package":"a","Test":"TestGPU"}
{"Action":"output","Package":"a","Output":"PASS\n"}
{"Action":"output","Package":"a","Output":"ok a\n"}
{"Action":"pass","Package":"a"}
{"Action":"output","Package":"b","Test":"TestNeverEnds","Output":"SIGABRT\n"}
{"Action":"output","Package":"b","Output":"FAIL b\n"}
{"Action":"fail","Package":"b"}
{"Action":"build-output","Output":"c.go:1: undefined: x\n"}`
	if err := summarize(os.Stdout, strings.NewReader(events)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ok a
	//     b_test.go:7: got 1, want 2
	// SIGABRT
	// FAIL b
	// c.go:1: undefined: x
	//
	// Skipped:
	//   it needs a GPU
	//     a.TestGPU
}
