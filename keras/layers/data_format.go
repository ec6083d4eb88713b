package layers

import (
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/tf"
)

// A DataFormat says where images and sequences have their channels.
type DataFormat string

// The channels come after the spatial axes, which is the default, or before them.
const (
	ChannelsLast  DataFormat = "channels_last"
	ChannelsFirst DataFormat = "channels_first"
)

func (f DataFormat) channelAxis() int {
	if f == ChannelsFirst {
		return 1
	}
	return -1
}

// spatialAxes lists them for a batch that has n.
func (f DataFormat) spatialAxes(n int) []int {
	if f == ChannelsFirst {
		return xslices.Range(2, n+2)
	}
	return xslices.Range(1, n+1)
}

// toLast moves the channels last, and fromLast moves them back.
func (f DataFormat) toLast(x *tf.Tensor) *tf.Tensor {
	if f == ChannelsFirst {
		return x.MoveAxis(1, -1)
	}
	return x
}

func (f DataFormat) fromLast(x *tf.Tensor) *tf.Tensor {
	if f == ChannelsFirst {
		return x.MoveAxis(-1, 1)
	}
	return x
}
