package pretrained

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tfgopher/tfgopher/internal/imaging"
	"github.com/tfgopher/tfgopher/keras/internal/config"
)

// timm's folders have one config.json, with the preprocessing in it and no model_type. Transformers
// opens them too, and adds its model_type when it saves one.
const timmType = "timm_wrapper"

var timm = family{heads: imageHeads, design: designTimm}

// imageNetLabels has a line for each of the 1,000 classes, which timm's configs do not list.
//
//go:embed imagenet_labels.txt
var imageNetLabels string

// timmOuterKeys are those of a config that are not part of its pretrained_cfg.
var timmOuterKeys = append(strings.Fields(`model_type architecture pretrained_cfg model_args problem_type
	num_classes label_names labels label_descriptions label_offset`), columnsKey)

// translateTimm gives a config of timm's the common settings of one of transformers's. It leaves any other as it is.
func (b *builder) translateTimm() error {
	c := b.config
	if c["architecture"] == nil || c["model_type"] != nil && c["model_type"] != timmType {
		return nil
	}
	c["model_type"] = timmType
	if c["pretrained_cfg"] == nil { // The first configs had only that part.
		c["pretrained_cfg"] = maps.Clone(c)
		for key := range c {
			if !slices.Contains(timmOuterKeys, key) {
				delete(c, key)
			}
		}
	}
	published := config.Object(c, "pretrained_cfg")
	head, err := decodeSettings[struct {
		Classes int `keras:"num_classes,min=0,max=1000000"`
		Names   any `keras:"label_names"`
	}](configFile, config.Dict{
		"num_classes": firstSet(c["num_classes"], published["num_classes"], len(strings.Split(strings.TrimSpace(imageNetLabels), "\n"))),
		"label_names": firstSet(c["label_names"], c["labels"], published["label_names"], c["id2label"]),
	})
	if err != nil {
		return err
	}
	if head.Classes == 0 || slices.Equal(textsOf(c["architectures"]), []string{"TimmWrapperModel"}) {
		delete(c, "architectures")
		return nil
	}
	labels := config.Dict{}
	for i, name := range timmLabels(head.Classes, head.Names) {
		labels[strconv.Itoa(i)] = name
	}
	c["architectures"], c["id2label"] = []any{"TimmWrapper" + imageHeads[Classification]}, labels
	return nil
}

func firstSet(values ...any) any {
	if i := slices.IndexFunc(values, func(v any) bool { return v != nil }); i >= 0 {
		return values[i]
	}
	return nil
}

func textsOf(value any) []string {
	texts, _ := config.DecodeValue[[]string](value) // What is no list of strings names nothing.
	return texts
}

// timmLabels takes names in a list, or by number in an object that may leave some out.
func timmLabels(classes int, names any) []string {
	labels, listed := numberedLabels(classes), textsOf(names)
	if known := strings.Split(strings.TrimSpace(imageNetLabels), "\n"); names == nil && classes == len(known) {
		return known
	}
	if len(listed) == classes {
		return listed
	}
	byNumber, _ := names.(config.Dict)
	for i := range labels {
		labels[i] = cmp.Or(config.Text(byNumber, strconv.Itoa(i)), labels[i])
	}
	return labels
}

type timmConfig struct {
	Architecture string         `keras:"architecture,required"`
	Pool         string         `keras:"global_pool"`
	Arguments    map[string]any `keras:"model_args"`
	Published    map[string]any `keras:"pretrained_cfg"`

	_ struct{} `keras:"do_pooling,only=true"`
	_ struct{} `keras:"num_classes|num_features|label_names|labels|label_descriptions|label_offset,ignore"`
}

// timmPreprocessing is the part of pretrained_cfg that says what the model was trained on. The rest is notes.
type timmPreprocessing struct {
	Size      []int     `keras:"input_size,default=[3,224,224],min=1"`
	Filter    string    `keras:"interpolation,default=bicubic,oneof=nearest|lanczos|bilinear|bicubic|box|hamming"`
	CropShare float64   `keras:"crop_pct,default=0.875,min=0.01,max=100"`
	CropMode  string    `keras:"crop_mode,default=center,oneof=center|squash|border"`
	Mean      []float64 `keras:"mean,default=[0.485,0.456,0.406]"`
	Deviation []float64 `keras:"std,default=[0.229,0.224,0.225]"`
}

var (
	timmPreprocessingKeys = strings.Fields("input_size interpolation crop_pct crop_mode mean std")
	timmFilters           = strings.Fields("nearest lanczos bilinear bicubic box hamming") // in the order of their numbers
)

func designTimm(b *builder) (design, error) {
	c, err := familyConfig[timmConfig](b)
	if err != nil {
		return design{}, err
	}
	network, err := c.resNet()
	if err != nil {
		return design{}, err
	}
	settings, err := c.preprocessing(network.Channels)
	if err != nil {
		return design{}, err
	}
	b.manifest.Config = config.Dict{"dtype": nil, "torch_dtype": nil} // The file of weights says it.
	if b.newHead {
		maps.Copy(b.manifest.Config, c.headChanges(b.manifest))
	}
	d := b.imageDesign(settings)
	d.backbone, d.pool, d.head = network.backbone(b), network.pool, b.classifier("fc", network.Dropout)
	return d, nil
}

// preprocessing takes the network's channels, or 0 if they are those of the input size.
func (c timmConfig) preprocessing(channels int) (*imageSettings, error) {
	given := maps.Clone(c.Published)
	maps.DeleteFunc(given, func(key string, value any) bool { return value == nil || !slices.Contains(timmPreprocessingKeys, key) })
	p, err := decodeSettings[timmPreprocessing](configFile, given)
	if err != nil {
		return nil, err
	}
	if len(p.Size) != 3 {
		return nil, invalid(`%s: want an "input_size" of channels, height and width, got %v`, configFile, p.Size)
	}
	r := imaging.Recipe{
		Channels: cmp.Or(channels, p.Size[0]), Height: p.Size[1], Width: p.Size[2], EvenCrop: true,
		ResizeHeight: int(float64(p.Size[1]) / p.CropShare), ResizeWidth: int(float64(p.Size[2]) / p.CropShare),
		Filter: imaging.Filter(slices.Index(timmFilters, p.Filter)), Rescale: 1.0 / 255, Mean: p.Mean, Deviation: p.Deviation,
	}
	switch {
	case p.CropMode == "squash":
		r.Fit = imaging.Stretch
	case p.CropMode == "border":
		r.Fit, r.PadWithMean = imaging.Contain, true
	case r.ResizeHeight == r.ResizeWidth:
		r.Fit = imaging.ShortSide
	default:
		r.Fit = imaging.Cover
	}
	if err := r.Check(); err != nil {
		return nil, invalid(`%s: setting "pretrained_cfg": %v`, configFile, err)
	}
	return &imageSettings{Recipe: r}, nil
}

// headChanges are those of the config for a head other than the published one.
func (c timmConfig) headChanges(m *manifest) config.Dict {
	// A change replaces a whole setting, so these two keep what they had of other things.
	published, arguments := maps.Clone(c.Published), maps.Clone(c.Arguments)
	for _, key := range timmOuterKeys {
		delete(published, key)
		delete(arguments, key)
	}
	changes := config.Dict{
		"num_classes": len(m.Labels), "pretrained_cfg": published, "label_names": nil, "label_descriptions": nil, "labels": nil,
		"architectures": nil, "id2label": nil, "label2id": nil,
	}
	for key := range published {
		changes[key] = nil // where the first configs had it
	}
	if m.Labels != nil {
		changes["label_names"] = m.Labels
	}
	if arguments != nil {
		changes["model_args"] = arguments
	}
	return changes
}
