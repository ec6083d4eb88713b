package serving

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/tfgopher/tfgopher/internal/formats/tensorjson"
	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// appendOpenAIError writes an error as OpenAI's clients read it.
func appendOpenAIError(dst []byte, message string, status int) []byte {
	kind, code := "invalid_request_error", "null"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	} else if status == http.StatusNotFound {
		code = `"model_not_found"`
	}
	dst = tensorjson.AppendString(append(dst, `{"error":{"message":`...), message)
	return fmt.Appendf(dst, `,"type":%q,"param":null,"code":%s}}`, kind, code)
}

// openAIEmbeddings answers /v1/embeddings.
func (e *exchange) openAIEmbeddings(ctx context.Context, call wire.Call) error {
	var request struct {
		Input      embeddingInput `json:"input"`
		Format     string         `json:"encoding_format"`
		Dimensions *int           `json:"dimensions"`
	}
	if err := e.decodeBody(&request); err != nil {
		return err
	}
	write := e.appendVector
	if request.Format == "base64" {
		write = appendBase64Vector
	} else if request.Format != "" && request.Format != "float" {
		return wire.Errorf(tf.InvalidArgument, `"encoding_format" is %.40q, and must be "float" or "base64"`, request.Format)
	}
	vectors, tokens, err := embedInput(ctx, call, request.Input, embeddingOptions{dimensions: request.Dimensions, normalize: true, mayTruncate: true})
	if err != nil {
		return err
	}
	e.streamList(`{"object":"list","data":`, len(vectors), func(dst []byte, i int) []byte {
		return append(write(fmt.Appendf(dst, `{"object":"embedding","index":%d,"embedding":`, i), vectors[i]), '}')
	}, fmt.Sprintf(`,"model":%s,"usage":{"prompt_tokens":%d,"total_tokens":%[2]d}}`, tensorjson.AppendString(nil, call.Version.Name()), tokens))
	return nil
}

func appendBase64Vector(dst []byte, vector []float32) []byte {
	raw, _ := binary.Append(nil, binary.LittleEndian, vector) // Floats have a size, so it cannot fail.
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw), '"')
}

// admitByBody gives the request to the model that its body names, among several. As for
// gRPC, the request counts against the server as a whole while it is read.
func (e *exchange) admitByBody(r *http.Request, models []string) (err error) {
	if err := e.manager.beginReceiving(); err != nil {
		return err
	}
	defer e.manager.requests.Add(-1)
	if err := e.readBody(r); err != nil {
		return err
	}
	var request struct {
		Model string `json:"model"`
	}
	if err := e.decodeBody(&request); err != nil {
		return err
	}
	// The hub's name of a model, OWNER/NAME, is what clients tend to send.
	if e.target.Model = request.Model; !slices.Contains(models, e.target.Model) {
		e.target.Model, _, _ = strings.Cut(path.Base(request.Model), "@")
	}
	if !slices.Contains(models, e.target.Model) {
		return wire.Errorf(tf.NotFound, "there is no embedding model %.100q; there are %q", request.Model, models)
	}
	e.admission, err = e.manager.admit(e.target.Model)
	return err
}

// openAIModels lists the embedding models. Without any, /v1/models is as malformed as TensorFlow Serving finds it.
func (e *exchange) openAIModels(context.Context) error {
	names, err := e.manager.modelsThat(&embedding)
	if err != nil {
		return wire.Errorf(tf.InvalidArgument, "Malformed request: a model's status is at /v1/models/NAME, and %s", wire.Message(err))
	}
	e.streamList(`{"object":"list","data":`, len(names), func(dst []byte, i int) []byte {
		return append(tensorjson.AppendString(append(dst, `{"id":`...), names[i]), `,"object":"model","created":0,"owned_by":"tfgopher"}`...)
	}, "}")
	return nil
}
