package pretrained

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/imaging"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/tf"
)

const processorFile = "preprocessor_config.json"

// processorConfig is transformers's image processor. What it leaves out comes from its class.
type processorConfig struct {
	Resize    *bool     `keras:"do_resize,default=true"`
	Size      any       `keras:"size"`
	Filter    *int      `keras:"resample,min=0,max=5"`
	CropShare float64   `keras:"crop_pct,default=0.875,min=0.01,max=100"`
	Crop      *bool     `keras:"do_center_crop"`
	CropSize  any       `keras:"crop_size"`
	Rescale   *bool     `keras:"do_rescale,default=true"`
	Factor    *float64  `keras:"rescale_factor"`
	Normalize *bool     `keras:"do_normalize,default=true"`
	Mean      []float64 `keras:"image_mean"`
	Deviation []float64 `keras:"image_std"`

	Class    string `keras:"image_processor_type"`
	OldClass string `keras:"feature_extractor_type"`
	Square   *bool  `keras:"default_to_square"`

	_ struct{} `keras:"do_pad,only=false"`
	_ struct{} `keras:"use_square_size,only=false"`
	_ struct{} `keras:"do_convert_rgb|data_format|input_data_format|device|return_tensors|disable_grouping|processor_class,ignore"`
}

// A processorClass has the defaults of an image processor.
type processorClass struct {
	size, cropSize  int  // there is no crop by default if the second is 0
	square          bool // whether a lone size is both sides, and not the shorter
	filter          imaging.Filter
	mean, deviation []float64
	// cropsShare makes size that of the result, and the center crop_pct of a larger image.
	cropsShare bool
}

var (
	clipProcessor = processorClass{
		size: 224, cropSize: 224, filter: imaging.Bicubic,
		mean: []float64{0.48145466, 0.4578275, 0.40821073}, deviation: []float64{0.26862954, 0.26130258, 0.27577711},
	}
	halves = []float64{0.5}

	processorClasses = map[string]processorClass{
		"ViT":      {size: 224, square: true, filter: imaging.Bilinear, mean: halves, deviation: halves},
		"DeiT":     {size: 256, cropSize: 224, square: true, filter: imaging.Bicubic, mean: halves, deviation: halves},
		"ConvNext": {size: 384, cropsShare: true, filter: imaging.Bicubic, mean: halves, deviation: halves},
		"Bit":      clipProcessor,
		"CLIP":     clipProcessor,
	}
	processorSuffixes = strings.NewReplacer("ImageProcessorFast", "", "ImageProcessorPil", "", "ImageProcessor", "", "FeatureExtractor", "")
)

// stretchedFrom is the size from which ConvNeXt's processor keeps the whole image.
const stretchedFrom = 384

// readProcessor returns a model's preprocessing. The class and the size are for a folder that does not give them.
func (b *builder) readProcessor(class string, size []int, channels int) (*imageSettings, error) {
	settings, err := b.readSettings(processorFile)
	missing := errors.Is(err, fs.ErrNotExist)
	if missing {
		settings, err = config.Dict{"size": config.Dict{"height": size[0], "width": size[len(size)-1]}}, nil
		class = "ViT"
	}
	if err != nil {
		return nil, err
	}
	p, err := decodeSettings[processorConfig](processorFile, settings)
	if err != nil {
		return nil, err
	}
	class = cmp.Or(p.Class, p.OldClass, class)
	defaults, known := processorClasses[processorSuffixes.Replace(class)]
	if !known {
		return nil, tf.Errorf(tf.Unimplemented, "%s: the image processor %.100q is not implemented; the processors are those of %q",
			processorFile, class, slices.Sorted(maps.Keys(processorClasses)))
	}
	s, blamed := &imageSettings{Recipe: p.values(defaults, channels)}, processorFile
	if missing {
		s.Missing, blamed = processorFile, configFile
	}
	if err = p.geometry(defaults, &s.Recipe); err == nil {
		err = s.Check()
	}
	if err != nil {
		return nil, invalid("%s: %v", blamed, err)
	}
	return s, nil
}

// values returns a recipe that says what becomes of each pixel's value.
func (p processorConfig) values(class processorClass, channels int) imaging.Recipe {
	r := imaging.Recipe{Channels: channels, Rescale: 1}
	if *p.Rescale {
		r.Rescale = *cmp.Or(p.Factor, new(1.0/255))
	}
	perChannel := func(given, fallback []float64, neutral float64) []float64 {
		switch {
		case !*p.Normalize:
			given = []float64{neutral}
		case given == nil:
			given = fallback
		}
		if len(given) == 1 {
			return slices.Repeat(given, channels)
		}
		return given
	}
	r.Mean, r.Deviation = perChannel(p.Mean, class.mean, 0), perChannel(p.Deviation, class.deviation, 1)
	return r
}

func (p processorConfig) geometry(class processorClass, r *imaging.Recipe) error {
	size, err := parseSize("size", p.Size, class.size, *cmp.Or(p.Square, &class.square))
	if err != nil {
		return err
	}
	r.Filter = imaging.Filter(*cmp.Or(p.Filter, new(int(class.filter))))
	r.Fit, r.ResizeHeight, r.ResizeWidth = imaging.Stretch, cmp.Or(size.Shortest, size.Height), cmp.Or(size.Shortest, size.Width)
	r.Height, r.Width = r.ResizeHeight, r.ResizeWidth
	crops := *cmp.Or(p.Crop, new(class.cropSize > 0))
	switch {
	case !*p.Resize:
		r.Fit, r.NoCrop = imaging.AsItIs, !crops
	case size.Shortest == 0 || class.cropsShare && size.Shortest >= stretchedFrom:
	case class.cropsShare:
		r.Fit, r.ResizeHeight = imaging.ShortSide, int(float64(size.Shortest)/p.CropShare)
	case !crops:
		return errors.New(`a "size" for the shortest edge needs "do_center_crop", since the network takes images of one size`)
	default:
		r.Fit = imaging.ShortSide
	}
	if !crops {
		return nil
	}
	crop, err := parseSize("crop_size", p.CropSize, class.cropSize, true)
	if err == nil && class.cropsShare && r.Fit == imaging.ShortSide && (crop.Height != r.Height || crop.Width != r.Width) {
		err = errors.New(`a "crop_size" that differs from "size" is not implemented together with "crop_pct"`)
	}
	r.Height, r.Width = crop.Height, crop.Width
	return err
}

// An imageSize has a height and a width, or else the shortest edge.
type imageSize struct {
	Height   int `keras:"height,min=1"`
	Width    int `keras:"width,min=1"`
	Shortest int `keras:"shortest_edge,min=1"`
}

// parseSize takes a number, a height and width in a list, or an object.
func parseSize(key string, value any, fallback int, square bool) (size imageSize, err error) {
	switch fields, isObject := value.(config.Dict); {
	case isObject:
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(_ string, v any) bool { return v == nil })
		err = config.Decode(fields, &size)
	default:
		sides := []int{fallback}
		if value != nil {
			sides, err = config.DecodeValue[[]int](value)
		}
		if len(sides) == 1 && !square {
			size.Shortest = sides[0]
		} else if len(sides) == 1 || len(sides) == 2 {
			size.Height, size.Width = sides[0], sides[len(sides)-1]
		}
	}
	if both := size.Height > 0 && size.Width > 0; err == nil && both == (size.Shortest > 0) {
		err = errors.New("want a height and a width, or a shortest edge")
	}
	if err != nil {
		return size, invalid("setting %q: %v", key, err)
	}
	return size, nil
}
