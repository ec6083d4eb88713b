package pretrained

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/tinymodels"
	"github.com/tfgopher/tfgopher/internal/xslices"
	"github.com/tfgopher/tfgopher/keras/internal/config"
	"github.com/tfgopher/tfgopher/saving/safetensors"
	"github.com/tfgopher/tfgopher/tf"
)

func TestImageModelsPassThroughEachFormat(t *testing.T) {
	images := readImages(t, "wide.jpg", "grey.png")
	for _, name := range []string{"resnet-grey", "timm-in-transformers", "vit-features", "dinov2-registers"} {
		t.Run(name, func(t *testing.T) {
			source, dir := tinymodels.Dir(t, name), t.TempDir()
			m := load(t, source, LoadOptions{})
			folder, file, export := filepath.Join(dir, "folder"), filepath.Join(dir, "model.keras"), filepath.Join(dir, "export")
			expect.NoError(t, errors.Join(m.Save(t.Context(), folder), m.Save(t.Context(), file), m.Export(t.Context(), export)))
			want := imageOutputs(t, m, images)
			for _, path := range []string{folder, file, export} {
				agree(t, filepath.Base(path), imageOutputs(t, load(t, path, LoadOptions{}), images), want)
			}

			theirs, ours := must(safetensors.Open(t.Context(), source))(t), must(safetensors.Open(t.Context(), folder))(t)
			defer theirs.Close()
			defer ours.Close()
			if !slices.Equal(ours.Names(), theirs.Names()) {
				t.Fatalf("the folder has the weights %q, and Python wrote %q", ours.Names(), theirs.Names())
			}
			for _, weight := range ours.Names() {
				got := must(ours.Tensor(t.Context(), weight))(t)
				reference.Near(t, weight, got, must(theirs.Tensor(t.Context(), weight))(t).Cast(got.DType()), 0)
			}
		})
	}
}

// changed returns the folder of a tiny model with other settings in one of its files.
func changed(t *testing.T, model, file, settings string) string {
	dir := tinymodels.Dir(t, model)
	var changes config.Dict
	expect.NoError(t, json.Unmarshal([]byte(settings), &changes))
	path := filepath.Join(dir, file)
	expect.NoError(t, os.WriteFile(path, must(withSettings(file, fixture.ReadFile(t, path), changes))(t), 0o600))
	return dir
}

func TestSettingsOfImageModelsThatAreNotImplementedAreNamed(t *testing.T) {
	for _, c := range [][4]string{
		{"vit-classifier", processorFile, `{"do_flip_channel_order":true}`, "do_flip_channel_order"},
		{"vit-classifier", processorFile, `{"image_processor_type":"DonutImageProcessor"}`, "DonutImageProcessor"},
		{"vit-classifier", processorFile, `{"size":{"shortest_edge":24,"longest_edge":30}}`, "longest_edge"},
		{"vit-classifier", processorFile, `{"size":{"shortest_edge":24}}`, "do_center_crop"},
		{"vit-classifier", processorFile, `{"size":48}`, "image_size"},
		{"vit-classifier", processorFile, `{"size":4097}`, "4096"},
		{"vit-classifier", processorFile, `{"size":[]}`, `"size"`},
		{"vit-classifier", processorFile, `{"image_std":[1,0,1]}`, "deviation"},
		{"vit-classifier", processorFile, `{"image_mean":[1,0]}`, "means"},
		{"vit-classifier", configFile, `{"patch_size":25}`, "patch_size"},
		{"vit-classifier", configFile, `{"patch_size":[]}`, "patch_size"},
		{"vit-classifier", configFile, `{"num_hidden_layers":1000000000}`, "encoder.layer.2."},
		{"dinov2-features", configFile, `{"image_size":65536}`, "position_embeddings"},
		{"dinov2-registers", configFile, `{"num_register_tokens":2000000000}`, "register_tokens"},
		{"resnet-classifier", configFile, `{"depths":[1]}`, "depths"},
		{"resnet-classifier", configFile, `{"num_channels":4}`, "num_channels"},
		{"resnet-classifier", configFile, `{"embedding_size":1000000000}`, "embedder.convolution.weight"},
		{"timm-resnet", configFile, `{"architecture":"resnetblur50"}`, "resnetblur50"},
		{"timm-resnet", configFile, `{"architecture":"convnext_tiny"}`, "convnext_tiny"},
		{"timm-resnet", configFile, `{"global_pool":"catavgmax"}`, "global_pool"},
		{"timm-resnet", configFile, `{"model_args":{"output_stride":8}}`, "output_stride"},
		{"timm-resnet", configFile, `{"model_args":{"act_layer":"gelu"}}`, "act_layer"},
		{"timm-resnet", configFile, `{"pretrained_cfg":{"interpolation":"random"}}`, "interpolation"},
	} {
		expect.OneLine(t, expect.ErrorOf(Load(t.Context(), changed(t, c[0], c[1], c[2]))), c[3])
	}
}

func TestTimmsConfigsGiveLabelsInEachForm(t *testing.T) {
	for settings, want := range map[string][]string{
		`{"label_names":{"0":"cat","2":"fish"}}`: {"cat", "LABEL_1", "fish"},
		`{"label_names":null}`:                   {"LABEL_0", "LABEL_1", "LABEL_2"},
		`{"label_names":null,"pretrained_cfg":null,"labels":["a","b","c"],"input_size":[3,40,40],"first_conv":"conv1"}`: {"a", "b", "c"},
	} {
		dir := changed(t, "timm-resnet", configFile, settings)
		if got := load(t, dir, LoadOptions{}).Labels(); !slices.Equal(got, want) {
			t.Errorf("%s gives the labels %q", settings, got)
		}
		for _, options := range []LoadOptions{{Labels: []string{"no", "yes"}}, {Task: Embedding}} {
			saved := filepath.Join(t.TempDir(), "saved")
			expect.NoError(t, load(t, dir, options).Save(t.Context(), saved))
			if got := load(t, saved, LoadOptions{}).Labels(); !slices.Equal(got, options.Labels) {
				t.Errorf("%s with a new head is saved with the labels %q", settings, got)
			}
		}
	}
	if got := timmLabels(1000, nil)[281]; got != "tabby, tabby cat" {
		t.Errorf("ImageNet's class 281 is %q", got)
	}
}

func TestWhatAnImageModelCannotTakeIsNamed(t *testing.T) {
	ctx, m, images := t.Context(), tiny(t, "vit-classifier"), readImages(t, "wide.jpg")
	_, err := m.ClassifyImages(ctx, append(images, images[0][:900]))
	if expect.OneLine(t, err, "image 1", "JPEG"); !errors.Is(err, tf.InvalidArgument) {
		t.Errorf("%v is not an invalid argument", err)
	}
	expect.OneLine(t, expect.ErrorOf(m.Classify(ctx, []string{"a cat"})), "takes images")
	expect.OneLine(t, expect.ErrorOf(m.EmbedImages(ctx, images)), "embedding")
	expect.OneLine(t, expect.ErrorOf(tiny(t, "bert-sentences").EmbedImages(ctx, images)), "takes text")
	if none := must(m.ClassifyImages(ctx, nil))(t); len(none) > 0 {
		t.Errorf("no images give %v", none)
	}
	canceled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := m.ClassifyImages(canceled, images); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v for a context that has ended", err)
	}

	// The network still takes pixels.
	dir := tinymodels.Dir(t, "dinov2-features")
	expect.NoError(t, os.Remove(filepath.Join(dir, processorFile)))
	bare := load(t, dir, LoadOptions{})
	expect.OneLine(t, expect.ErrorOf(bare.EmbedImages(ctx, images)), processorFile)
	expect.NoError(t, expect.ErrorOf(bare.Keras().Predict(ctx, tf.Zeros(tf.Float32, 1, 49, 49, 3))))
}

// stripes returns noisy images whose class is the direction of their stripes.
func stripes(t *testing.T, count int, seed uint64) (e Examples, images [][]byte) {
	random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
	for i := range count {
		picture, class := image.NewGray(image.Rect(0, 0, 24, 24)), i%2
		for y := range 24 {
			for x := range 24 {
				picture.SetGray(x, y, color.Gray{Y: uint8([]int{x, y}[class]/3%2*150 + random.IntN(40))})
			}
		}
		var encoded bytes.Buffer
		path := filepath.Join(dir, fmt.Sprint(i, ".png"))
		expect.NoError(t, errors.Join(png.Encode(&encoded, picture), os.WriteFile(path, encoded.Bytes(), 0o600)))
		e.ImageFiles, e.Labels, images = append(e.ImageFiles, path), append(e.Labels, []string{"upright", "level"}[class]), append(images, encoded.Bytes())
	}
	return e, images
}

func TestImageModelsLearnNewClasses(t *testing.T) {
	training, _ := stripes(t, 24, 1)
	unseen, images := stripes(t, 10, 2)
	for name, weights := range map[string]Weights{"timm-resnet": AllWeights, "dinov2-features": LoRAWeights, "vit-features": HeadWeights} {
		t.Run(name, func(t *testing.T) {
			m := load(t, tinymodels.Dir(t, name), LoadOptions{Labels: []string{"level", "upright"}})
			must(m.Tune(t.Context(), training, TuneOptions{Weights: weights, Epochs: 2, Progress: io.Discard}))(t)
			folder := filepath.Join(t.TempDir(), "tuned")
			expect.NoError(t, m.Save(t.Context(), folder))
			predictions := must(load(t, folder, LoadOptions{}).ClassifyImages(t.Context(), images))(t)
			agree(t, "the saved folder", logitsOf(predictions), imageOutputs(t, m, images))
			if got := xslices.Map(predictions, func(p Prediction) string { return p.Label }); !slices.Equal(got, unseen.Labels) {
				t.Errorf("got %q, want %q", got, unseen.Labels)
			}
		})
	}
}
