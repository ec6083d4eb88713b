package tokenizers_test

import (
	"fmt"
	"log"

	"github.com/tfgopher/tfgopher/keras/tokenizers"
)

func Example() {
	// A model's folder is opened with tokenizers.Load.
	tokenizer, err := tokenizers.FromFiles(map[string][]byte{
		"vocab.txt": []byte("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ncafe\ngo\n##pher\n!\n"),
	})
	if err != nil {
		log.Fatal(err)
	}
	text := "Café Gopher!"
	encoding, err := tokenizer.Encode(text, tokenizers.Options{MaxLength: 128})
	if err != nil {
		log.Fatal(err)
	}
	for i, id := range encoding.IDs {
		token, _ := tokenizer.Token(id)
		span := encoding.Offsets[i]
		fmt.Printf("%d %s %q\n", id, token, text[span.Start:span.End])
	}
	// Output:
	// 2 [CLS] ""
	// 5 cafe "Café"
	// 6 go "Go"
	// 7 ##pher "pher"
	// 8 ! "!"
	// 3 [SEP] ""
}
