package process

import (
	"bytes"
	"errors"
	goimage "image"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfgopher/tfgopher/internal/engine"
	"github.com/tfgopher/tfgopher/internal/engine/base"
	"github.com/tfgopher/tfgopher/internal/testing/expect"
	"github.com/tfgopher/tfgopher/internal/testing/fixture"
	"github.com/tfgopher/tfgopher/internal/testing/meter"
	"github.com/tfgopher/tfgopher/internal/testing/reference"
	"github.com/tfgopher/tfgopher/internal/testing/subprocess"
	"github.com/tfgopher/tfgopher/keras"
	"github.com/tfgopher/tfgopher/keras/layers"
	"github.com/tfgopher/tfgopher/keras/losses"
	"github.com/tfgopher/tfgopher/keras/metrics"
	"github.com/tfgopher/tfgopher/keras/optimizers"
	"github.com/tfgopher/tfgopher/keras/plot"
	"github.com/tfgopher/tfgopher/saving"
	"github.com/tfgopher/tfgopher/tf"
	"github.com/tfgopher/tfgopher/tf/data"
	"github.com/tfgopher/tfgopher/tf/image"
	"github.com/tfgopher/tfgopher/tf/nn"
	"github.com/tfgopher/tfgopher/tf/op"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

// A breach is input past the limit that docs/limits.md states in a row.
type breach struct {
	row   string // how the row starts, up to and with the limit
	names string // the limit, as the error spells it
	try   func() error
}

// provedElsewhere names the tests of the limits that need a process, a server or a clock of their own.
var provedElsewhere = map[string]string{
	"Large tensors, all together, with oneDNN":                                        "tests/process.TestATensorPastTheLimitIsRefusedWhileOthersAreServed",
	"Native calls at once; more wait their turn":                                      "tests/process.TestConcurrentCallsAreBounded",
	"A served request's time":                                                         "serving.TestTimeLimit",
	"Sending a request to a served model, or receiving a REST answer":                 "serving.TestStalledClientsLoseTheirSlot",
	"The handshake of a gRPC connection to `tfgopher serve`":                          "cmd/tfgopher/internal/serve.TestSilentGRPCConnectionIsClosed",
	"A file of tokens, certificates or traffic":                                       "internal/filewatch.TestFilesThatCannotBeWatchedAreRefused",
	"Requests that wait for a shadow, or for the request log; more are dropped":       "serving.TestAShadowThatHangsHoldsNothingUp",
	"The request log of one model; the oldest files are deleted":                      "serving/internal/logfiles.TestFilesAreBoundedAndOnlyOurOwnAreDeleted",
	"Log lines about failed requests, for each code; more are counted":                "serving.TestAFloodOfOneFailureHidesNoOther",
	"Waiting for a worker that never starts, is silent, or does not come to the step": "tests/process.TestClusterNeverWaitsForever",
	"Silence of the server that `tfgopher install` downloads from":                    "cgo/redist.TestBadDownloadInstallsNothing",
	"An archive that `tfgopher install` downloads":                                    "cgo/redist.TestBadDownloadInstallsNothing",
	"What `tfgopher install` unpacks":                                                 "cgo/redist.TestTooManyFilesAreRefused",
	"Tensors and operators in a `.tflite` file":                                       "internal/formats/tflite.TestSmallFilesCannotDescribeHugeModels",
	"A tensor of a `.tflite` model":                                                   "internal/formats/tflite.TestFaultsAreNamed",
	"Nesting of the subgraphs of a `.tflite` file":                                    "internal/formats/tflite.TestFaultsAreNamed",
	"The code of a `Lambda` layer":                                                    "keras/internal/pycode.TestCodePastALimitIsRefused",
	"Items of the lists that a `Lambda` makes":                                        "keras/internal/lambda.TestWhatIsInDoubtIsRefused",
	"Constant operands of one function in a Keras file, and a count that it takes":    "keras/internal/lambda.TestWhatIsInDoubtIsRefused",
	"An input axis of a locally connected layer; combinations in a crossed column":    "keras/internal/retired.TestBadSettingsAndSizesAreRefused",
	"Attachments of a model":                                                          "keras.TestAttachmentsStayInTheirFolderAndAreBounded",
	"A file of a pretrained model that is not weights":                                "internal/hub.TestNamesStayInTheirFolderAndCodeIsNeverFetched",
	"Objects below a model's path in a bucket":                                        "serving/bucket.TestFailuresOfTheBucketAreNamed",
	"Silence of a bucket, in each of 3 tries":                                         "serving/bucket.TestFailuresOfTheBucketAreNamed",
	"Silence of the model hub, in each of 4 tries":                                    "internal/hub.TestABrokenDownloadResumes",
	"Nesting of a row in JSON Lines, and a key with those around it":                  "internal/formats/tablefile.TestRefusals",
	"A page of a Parquet file, unpacked":                                              "internal/formats/parquettable.TestAPageCannotClaimTooMuch",
	"Classes of a label that `train` builds a model for":                              "keras/tabular.TestTrainNamesWhatIsWrong",
	"Classes in an evaluation that the model lacks":                                   "keras/tabular.TestEvaluationMatchesClassesByName",
	"A file of a tokenizer":                                                           "keras/tokenizers.TestFilesAndTextsAreBounded",
	"Tokens in a tokenizer's vocabulary":                                              "keras/tokenizers.TestFilesAndTextsAreBounded",
	"Components of one kind in a tokenizer, and a pattern of one":                     "keras/tokenizers.TestFilesAndTextsAreBounded",
	"A text to tokenize":                                                              "keras/tokenizers.TestFilesAndTextsAreBounded",
	"What a tokenizer's steps make of a text":                                         "keras/tokenizers.TestFilesAndTextsAreBounded",
	"Texts in a request to a text route, and token ids in one of them":                "serving.TestTextRoutes",
	"A text for a served pretrained model":                                            "serving/kerasformat.TestConcurrentRequestsKeepTheirOwnPrompts",
	"An image for a pretrained model":                                                 "internal/imaging.TestBadImagesAreRefusedWithTheirCause",
	"A side of the images that a pretrained model takes":                              "keras/pretrained.TestSettingsOfImageModelsThatAreNotImplementedAreNamed",
	"An answer to the Go client":                                                      "serving/client.TestAnswersAreBounded",
	"A call of the Go client whose context has no deadline":                           "serving/client.TestACallEndsAtItsDeadline",
	"Texts or images that `tfgopher bench` makes up":                                  "cmd/tfgopher.TestEveryCommandTakesAPretrainedModel",
	"Callers of `tfgopher bench`":                                                     "cmd/tfgopher.TestBenchCommand",
	"Elements of an input that `tfgopher bench` makes up":                             "cmd/tfgopher.TestBenchCommand",
	"Calls that `tfgopher bench` times; it then stops early":                          "cmd/tfgopher.TestBenchStopsEarly",
}

// statedLimits maps the first cell of each row in the manual to the second.
func statedLimits(t *testing.T) map[string]string {
	limits := map[string]string{}
	for _, row := range regexp.MustCompile(`(?m)^\| ([^*-].*?) \| (.*?) \|`).FindAllSubmatch(fixture.ReadFile(t, "../../docs/limits.md"), -1)[1:] {
		limits[string(row[1])] = string(row[2])
	}
	return limits
}

func TestInputPastALimitIsRefusedInLittleMemory(t *testing.T) {
	if _, here := subprocess.Rerun(t, func() []string { return nil }); !here {
		return
	}
	stated, untried := statedLimits(t), statedLimits(t)
	for _, b := range slices.Concat(tensorBreaches(), fileBreaches(t), hdf5Breaches(t), kerasBreaches(t), requestBreaches(t)) {
		what, limit, _ := strings.Cut(b.row, " | ")
		t.Run(what, func(t *testing.T) {
			if delete(untried, what); stated[what] != limit {
				t.Errorf("the manual says %q, not %q", stated[what], limit)
			}
			expect.OneLine(t, withLimit(t, syscall.RLIMIT_DATA, uint64(measure(t, meter.Data)+512<<20), b.try), b.names)
		})
	}
	for what := range untried {
		folder, test, _ := strings.Cut(provedElsewhere[what], ".")
		files, _ := filepath.Glob(filepath.Join("../..", folder, "*_test.go"))
		if !slices.ContainsFunc(files, func(file string) bool { return bytes.Contains(fixture.ReadFile(t, file), []byte("func "+test+"(")) }) {
			t.Errorf("the limit on %q has no case", what)
		}
	}
}

func tensorBreaches() []breach {
	x, rows := tf.Ones(tf.Float32, 1, 2, 2, 1), data.FromTensors(tf.Ones(tf.Float32, 2))
	const lists = "Tensors in one output list of an op, or in any list of a loaded graph | 1,048,576"
	return []breach{
		{lists, "1048576", func() error {
			graph, err := proto.Marshal(&tfpb.GraphDef{Node: []*tfpb.NodeDef{
				{Name: "sum", Op: "AddN", Attr: map[string]*tfpb.AttrValue{"N": {Value: &tfpb.AttrValue_I{I: 1<<31 - 1}}}},
			}})
			return errors.Join(err, closed(saving.NewSession(graph)))
		}},
		{"Axes of a tensor | 254", "254", func() error { return tf.FromSlice([]float32{1}, slices.Repeat([]int{1}, 255)...).Err() }},
		{"Elements of a tensor | 2⁵⁸ − 1", "too many elements", func() error { return tf.FromBytes(tf.Float32, nil, 1<<29, 1<<29).Err() }},
		{"Axes of an operand of `Tensordot` | 26", "26", func() error {
			return tf.Tensordot(x, tf.Ones(tf.Float32, slices.Repeat([]int{1}, 27)...), nil, nil).Err()
		}},
		{lists, "1048576", func() error { return op.Unpack(x, 1<<20+1)[0].Err() }},
		{"`WhileOptions.MaxIterations` | 2,147,483,647", "2147483647", func() error {
			return expect.ErrorOf(tf.While(nil, []*tf.Tensor{x}, func(*tf.Scope, []*tf.Tensor) *tf.Tensor { return tf.Scalar(false) },
				func(_ *tf.Scope, vars []*tf.Tensor) []*tf.Tensor { return vars }, tf.WhileOptions{MaxIterations: 1 << 31}))
		}},
		{"A tensor that a protobuf message gives by repeating its last value | 2 GiB", "2147483648", func() error {
			return engine.FromProto(&tfpb.TensorProto{Dtype: tfpb.DataType_DT_FLOAT, TensorShape: base.ShapeProto(engine.Shape{1<<29 + 1})}).Err()
		}},
		{"Parts of one `Split` or `Unstack` | 1,048,576", "1048576", func() error { return x.Split(1<<20+1, 0)[0].Err() }},
		{"Indices in one `Slice` | 31", "31", func() error { return x.Slice(slices.Repeat([]tf.Index{tf.At(0)}, 32)...).Err() }},
		{"A stride, dilation or pooling window | 1,048,576", "1048576", func() error { return nn.MaxPool(x, nn.PoolOptions{Window: []int{1<<20 + 1}}).Err() }},
		{"Pixels that `image.FromImage` takes | 536,870,912", "536870912", func() error { return image.FromImage(goimage.Black, 3).Err() }},
		{"Elements that `Prefetch` reads ahead, and workers of `ParallelMap` | 65,536", "65536", func() error { return rows.Prefetch(1<<16 + 1).Err() }},
		{"Traces of a function that declares no inputs | 32", "32", func() (err error) {
			f := tf.NewFunction(func(_ *tf.Scope, in []*tf.Tensor) ([]*tf.Tensor, error) { return in, nil }, tf.FunctionOptions{})
			for size := 0; size <= 32 && err == nil; size++ {
				_, err = f.Call(nil, tf.Ones(tf.Float32, size))
			}
			return err
		}},
	}
}

func kerasBreaches(t *testing.T) []breach {
	build := func(layer layers.Layer, dims ...int) func() error {
		return func() error { return expect.ErrorOf(keras.Sequential(keras.Input(dims...), layer)) }
	}
	fit := func(compile keras.CompileOptions, options keras.FitOptions) func() error {
		return func() error {
			model, ones := summingDense(t), tf.Ones(tf.Float32, 1, 1)
			compile.Loss, options.Progress = losses.MeanSquaredError{}, io.Discard
			if err := model.Compile(compile); err != nil {
				return err
			}
			return expect.ErrorOf(model.Fit(t.Context(), data.FromTensors(nativeOnes(), ones), options))
		}
	}
	measuring := func(m metrics.Metric) func() error {
		return fit(keras.CompileOptions{Metrics: []metrics.Metric{m}}, keras.FitOptions{})
	}
	const sizes = "A layer's margin, upsampling factor, number of repeats or adaptive output size | 1,048,576"
	return []breach{
		{sizes, "1048576", build(&layers.RepeatVector{N: 1<<20 + 1}, 2)},
		{sizes, "1048576", build(&layers.ZeroPadding1D{Padding: layers.Margins{{1<<20 + 1, 0}}}, 2, 2)},
		{"An input axis of an adaptive pooling layer | 16,777,216", "16777216", build(&layers.AdaptiveMaxPooling1D{Output: layers.Size{2}}, 1<<32, 1)},
		{"Steps of a recurrent layer with `Unroll` | 16,384", "16384", build(&layers.SimpleRNN{Units: 1, Unroll: true}, 1<<14+1, 1)},
		{"Height or width of a resizing or cropping layer | 1,000,000", "1000000", build(&layers.Resizing{Height: 1_000_001, Width: 1}, 2, 2, 1)},
		{"Changes in a row of `RandAugment` or `AugMix`, and chains of `AugMix` | 32", "32", build(&layers.RandAugment{NumOps: new(33)}, 2, 2, 1)},
		{"Bins for unknown tokens in a lookup layer | 1,000,000", "1000000", build(&layers.IntegerLookup{NumOOVIndices: new(1_000_001)}, 1)},
		{"Tokens of a lookup or encoding layer | 2,147,483,647", "2147483647", build(&layers.CategoryEncoding{NumTokens: 1 << 31}, 1)},
		{"Width of an n-gram | 1,000 tokens", "1000", build(&layers.TextVectorization{NGrams: []int{1001}}, 1)},
		{"Elements in one variable of a metric | 134,217,728", "134217728", func() error {
			labels := tf.Spec{DType: tf.Float32, Shape: tf.Shape{1, 135}}
			return (&metrics.AUC{NumThresholds: 1_000_000, MultiLabel: true}).Build(labels, labels)
		}},
		{"Panels in a plot of training curves | 60", "60", func() error {
			logs := map[string]float64{}
			for i := range 61 {
				logs[strconv.Itoa(i)] = 1
			}
			return plot.Curves(filepath.Join(t.TempDir(), "a.svg"), keras.History{Epochs: []int{0}, Logs: []map[string]float64{logs}}, plot.CurvesOptions{})
		}},
		{sizes, "1048576", build(&layers.UpSampling1D{Size: 1<<20 + 1}, 2, 2)},
		{"`SpectralNormalization.PowerIterations` | 1,000", "1000", build(&layers.SpectralNormalization{Layer: &layers.Dense{Units: 1}, PowerIterations: 1001}, 2)},
		{"A class in `FitOptions.ClassWeights` | 16,777,216", "16777216", fit(keras.CompileOptions{}, keras.FitOptions{ClassWeights: map[int]float64{1<<24 + 1: 1}})},
		{"Thresholds of a metric | 1,000,000", "1000000", measuring(&metrics.AUC{NumThresholds: 1_000_001})},
		{"Classes of an IoU metric | 10,000", "10000", measuring(&metrics.MeanIoU{NumClasses: 10_001})},
		{"Newton-Schulz iterations of Muon | 100", "100", fit(keras.CompileOptions{Optimizer: &optimizers.Muon{Iterations: 101}}, keras.FitOptions{})},
		{"Nesting of a Keras config | 200 levels", "200", func() error {
			return expect.ErrorOf(layers.Unmarshal([]byte(strings.Repeat("[", 201) + strings.Repeat("]", 201))))
		}},
	}
}

func TestACausalMaskTakesNoMemoryUntilItIsUsed(t *testing.T) {
	if _, here := subprocess.Rerun(t, func() []string { return nil }); !here {
		return
	}
	layer := &layers.MultiHeadAttention{NumHeads: 1, KeyDim: 1}
	attend := func(x *tf.Tensor) ([]*tf.Tensor, error) {
		return layers.ApplyWith(layer, layers.Args{"use_causal_mask": true}, x, x)
	}
	firstSteps := func(length int) *tf.Tensor {
		x := keras.Input(length, 1)
		y, err := attend(x)
		succeed(t, err)
		model, err := keras.Functional([]*tf.Tensor{x}, y)
		succeed(t, err)
		return fixture.PredictAll(t, model, []*tf.Tensor{tf.Range(1.0, length+1, 1).Reshape(1, -1, 1)})[0].Slice(tf.All, tf.To(3))
	}
	reference.Near(t, "a long sequence", firstSteps(1025), firstSteps(3), 1e-6)
	succeed(t, withLimit(t, syscall.RLIMIT_DATA, uint64(measure(t, meter.Data)+512<<20), func() error {
		return expect.ErrorOf(attend(keras.Input(1<<16, 1)))
	}))
}
