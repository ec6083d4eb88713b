package operations

import "strings"

// This file has the functions preprocess_input of keras.applications.

func init() {
	table := map[string]row{"imagenet_utils.preprocess_input": own("x>images data_format=None mode=caffe", preprocess)}
	for mode, families := range map[string]string{
		"caffe": "resnet resnet50 vgg16 vgg19",
		"tf":    "inception_resnet_v2 inception_v3 mobilenet mobilenet_v2 nasnet resnet_v2 xception",
		"torch": "densenet",
		"none":  "convnext efficientnet efficientnet_v2 mobilenet_v3", // their models do it
	} {
		names := strings.ReplaceAll(families+" ", " ", ".preprocess_input ")
		table[names] = own("x>images data_format=None", func(a *arguments) *tensor {
			if a.values["mode"] = mode; mode == "none" {
				return a.tensor("images")
			}
			return preprocess(a)
		})
	}
	declare("keras.applications", table)
}

// preprocess scales pixels from 0 to 255 as the models of some framework were trained on them.
func preprocess(a *arguments) *tensor {
	if !a.tensor("images").DType().IsFloat() {
		return a.fail("it is implemented for floats alone")
	}
	if a.values["mode"] == "tf" {
		return a.tensor("images").Div(127.5).Sub(1)
	}
	return onImages(a, func(x *tensor) *tensor {
		if a.values["mode"] == "torch" {
			return x.Div(255).Sub([]float64{0.485, 0.456, 0.406}).Div([]float64{0.229, 0.224, 0.225})
		}
		only(a, "mode", "caffe")
		return x.Reverse(-1).Sub([]float64{103.939, 116.779, 123.68})
	})
}
