package redist_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/cgo/redist"
)

func ExampleLocate() {
	lib, err := redist.Locate()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("found:", lib.Path != "")
	// Output: found: true
}

func ExampleInstall() {
	lib, err := redist.Locate()
	if errors.Is(err, redist.ErrNotInstalled) {
		lib, err = redist.Install(context.Background(), redist.InstallOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(lib.Path)
}
