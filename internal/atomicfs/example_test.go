package atomicfs_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tfgopher/tfgopher/internal/atomicfs"
)

func ExampleWriteDir() {
	models, err := os.MkdirTemp("", "models")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(models) }()

	target := filepath.Join(models, "digits", "1")
	for _, name := range []string{"old.txt", "new.txt"} {
		err := atomicfs.WriteDir(target, func(dir string) error {
			return os.WriteFile(filepath.Join(dir, name), nil, 0o666)
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(os.ReadDir(target))
	// Output: [- new.txt] <nil>
}
