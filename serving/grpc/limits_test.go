package grpc_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tfgopher/tfgopher/internal/testing/servingtest"
	"github.com/tfgopher/tfgopher/serving"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
	"github.com/tfgopher/tfgopher/third_party/servingpb"
	"github.com/tfgopher/tfgopher/third_party/tfpb"
)

const predictMethod = "/tensorflow.serving.PredictionService/Predict"

func serveDouble(t *testing.T, limits serving.Limits) (*serving.Manager, *grpc.ClientConn) {
	m := servingtest.NewManager(t, serving.Options{Limits: limits}, serving.ModelConfig{Name: "m", Path: exportDouble(t)})
	return m, connect(t, m, servinggrpc.Options{})
}

// predictThrees sends a tensor of this shape, whose elements are 3.
func predictThrees(t *testing.T, conn *grpc.ClientConn, dims []int64, options ...grpc.CallOption) (string, error) {
	x := &tfpb.TensorProto{Dtype: tfpb.DataType_DT_FLOAT, FloatVal: []float32{3}, TensorShape: &tfpb.TensorShapeProto{}}
	for _, dim := range dims {
		x.TensorShape.Dim = append(x.TensorShape.Dim, &tfpb.TensorShapeProto_Dim{Size: dim})
	}
	request := &servingpb.PredictRequest{ModelSpec: &servingpb.ModelSpec{Name: "m"}, Inputs: map[string]*tfpb.TensorProto{"x": x}}
	var response servingpb.PredictResponse
	err := conn.Invoke(t.Context(), predictMethod, request, &response, options...)
	return fmt.Sprint(response.Outputs["y"].GetFloatVal()), err
}

func TestWhatTensorFlowServingsClientsSend(t *testing.T) {
	_, conn := serveDouble(t, serving.Limits{})
	for _, compressor := range []string{"gzip", "deflate"} {
		if got, err := predictThrees(t, conn, []int64{2, 1}, grpc.UseCompressor(compressor)); got != "[6 6]" {
			t.Errorf("a column with %s gives %s, %v", compressor, got, err)
		}
	}
}

func TestLargeAnswersAreRefused(t *testing.T) {
	_, conn := serveDouble(t, serving.Limits{AnswerBytes: 8})
	_, err := predictThrees(t, conn, []int64{2})
	check(t, err)
	if _, err := predictThrees(t, conn, []int64{3}); status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "limit of 8 bytes") {
		t.Errorf("got %v", err)
	}
}

// wantWithoutSending starts a call, and waits for its end without sending the request.
func wantWithoutSending(t *testing.T, conn *grpc.ClientConn, want codes.Code, text string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, predictMethod)
	check(t, err)
	if err := stream.RecvMsg(&servingpb.PredictResponse{}); status.Code(err) != want || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v and %q", err, want, text)
	}
}

func TestRequestsAreAdmittedBeforeTheyAreRead(t *testing.T) {
	m, conn := serveDouble(t, serving.Limits{Requests: 1})
	check(t, m.Use(t.Context(), serving.Target{Model: "m"}, func(context.Context, *serving.Version) error {
		wantWithoutSending(t, conn, codes.Unavailable, "limit of 1 requests")
		return invoke(t, conn, "ModelService/GetModelStatus", `model_spec { name: "m" }`, &servingpb.GetModelStatusRequest{}, &servingpb.GetModelStatusResponse{})
	}))
	_, err := predictThrees(t, conn, []int64{1})
	check(t, err)
}

func TestStalledUploadLosesItsSlot(t *testing.T) {
	_, conn := serveDouble(t, serving.Limits{Requests: 1, TransferTimeout: 20 * time.Millisecond})
	for range 2 {
		wantWithoutSending(t, conn, codes.DeadlineExceeded, "limit of 20ms")
	}
}
