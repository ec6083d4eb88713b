package graphguards

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// Flags in the header of a WebP file.
const (
	animated = 0x02
	alpha    = 0x10
)

// WebPPattern and WebPRewrite are the attributes of a StaticRegexReplace that marks an animated WebP
// file as having an alpha channel. TensorFlow 2.21 writes four channels for any animation, and overruns
// its buffer if the header declares three.
var (
	WebPPattern = `^(RIFF\C{4}WEBPVP8X\C{4})[` + opaqueAnimations() + `]`
	WebPRewrite = `\1` + string(rune(animated|alpha))
)

func opaqueAnimations() string {
	var flags strings.Builder
	for value := range 0x80 { // The decoder refuses higher ones.
		if value&(animated|alpha) == animated {
			fmt.Fprintf(&flags, `\x%02x`, value)
		}
	}
	return flags.String()
}

func guardDecoder(node *tfpb.NodeDef, inFunction bool) []*tfpb.NodeDef {
	text := func(s string) *tfpb.AttrValue { return &tfpb.AttrValue{Value: &tfpb.AttrValue_S{S: []byte(s)}} }
	attrs := map[string]*tfpb.AttrValue{"pattern": text(WebPPattern), "rewrite": text(WebPRewrite)}
	added, contents := beside(node, "webp", "StaticRegexReplace", attrs, node.Input[:1], inFunction)
	return []*tfpb.NodeDef{added, withInputs(node, slices.Concat([]string{contents}, node.Input[1:]))}
}
