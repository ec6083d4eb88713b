package nn

import (
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/internal/check"
	"github.com/tfgopher/tfgopher/tf/op"
)

// PoolOptions are the settings of the pools. A list has one value for each
// spatial axis, or one value for all of them.
type PoolOptions struct {
	// Window is the size of the box that is pooled. The default is 2.
	Window []int
	// Strides are the steps of the window. The default is Window.
	Strides []int
	// Padding is Valid or Same. What it adds never counts in a result.
	Padding Padding
	// ChannelsFirst is for batches of shape [batch, channels, spatial...].
	ChannelsFirst bool
}

// MaxPool returns the largest element of each window, for each channel.
func MaxPool(x *tf.Tensor, options PoolOptions) *tf.Tensor {
	return pool("MaxPool", x, options, func(x *tf.Tensor, sizes, strides []int, padding string) *tf.Tensor {
		if len(sizes) == 5 {
			return op.MaxPool3D(x, sizes, strides, padding)
		}
		return op.MaxPool(x, sizes, strides, padding)
	})
}

// AveragePool returns the mean of each window, for each channel.
func AveragePool(x *tf.Tensor, options PoolOptions) *tf.Tensor {
	return pool("AveragePool", x, options, func(x *tf.Tensor, sizes, strides []int, padding string) *tf.Tensor {
		if len(sizes) == 5 {
			return op.AvgPool3D(x, sizes, strides, padding)
		}
		return op.AvgPool(x, sizes, strides, padding)
	})
}

type poolKernel func(x *tf.Tensor, sizes, strides []int, padding string) *tf.Tensor

func pool(caller string, x *tf.Tensor, options PoolOptions, kernel poolKernel) *tf.Tensor {
	n, err := spatialAxes(caller, x)
	if err != nil {
		return tf.Failed(err)
	}
	if options.Padding == Causal {
		return check.Refuse(x, "%s takes no Causal padding", caller)
	}
	if len(options.Window) == 0 {
		options.Window = []int{2}
	}
	if len(options.Strides) == 0 {
		options.Strides = options.Window
	}
	sizes, err := check.PerAxis(caller+": Window", options.Window, n)
	if err != nil {
		return tf.Failed(err)
	}
	w, err := newWindow(caller, sizes, ConvOptions{Strides: options.Strides, Padding: options.Padding, ChannelsFirst: options.ChannelsFirst})
	if err != nil {
		return tf.Failed(err)
	}
	x = w.fitted(caller, w.enter(x))
	dtype := x.DType()
	if n == 3 && dtype == tf.Float16 { // which the CPU has no kernel for
		x = x.Cast(tf.Float32)
	}
	return w.leave(kernel(x, check.WithOuterAxes(w.sizes), check.WithOuterAxes(w.strides), w.paddingName()).Cast(dtype))
}

// SpaceToDepth moves each block of size×size pixels of a batch of images into
// the channels of one pixel.
func SpaceToDepth(x *tf.Tensor, size int) *tf.Tensor { return op.SpaceToDepth(x, size) }

// DepthToSpace undoes SpaceToDepth. It is also known as pixel shuffle.
func DepthToSpace(x *tf.Tensor, size int) *tf.Tensor { return op.DepthToSpace(x, size) }
