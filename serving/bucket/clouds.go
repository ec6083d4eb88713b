package bucket

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"time"

	"cloud.google.com/go/storage"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/googleapis/gax-go/v2"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/blob/s3blob"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	googlehttp "google.golang.org/api/transport/http"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// openers take the place of gocloud's own, which print to standard output and wait on a silent connection for ever.
var openers = map[string]func(ctx context.Context, name string) (*blob.Bucket, error){"s3": openS3, "gs": openGCS}

func openS3(ctx context.Context, name string) (*blob.Bucket, error) {
	settings, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, wire.Errorf(tf.FailedPrecondition, "reading the AWS settings: %v", err)
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		if o.BaseEndpoint != nil { // Other services seldom have regions, or a host name for each bucket.
			if o.UsePathStyle = true; o.Region == "" {
				o.Region = "us-east-1"
			}
		}
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = client.WithTransportOptions(limitSilence)
		}
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	if client.Options().Region == "" {
		return nil, wire.Errorf(tf.FailedPrecondition, "no region is set; give the bucket's in AWS_REGION")
	}
	return s3blob.OpenBucket(ctx, client, name, &s3blob.Options{RequestChecksumCalculation: settings.RequestChecksumCalculation})
}

func openGCS(ctx context.Context, name string) (*blob.Bucket, error) {
	ctx = context.WithoutCancel(ctx) // The credentials keep it, to renew their tokens.
	plain := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: transfersAtOnce}
	limitSilence(plain)
	var transport http.RoundTripper = plain
	if os.Getenv("STORAGE_EMULATOR_HOST") == "" {
		var err error
		if transport, err = googlehttp.NewTransport(ctx, plain, option.WithScopes(storage.ScopeReadWrite)); err != nil {
			return nil, wire.Errorf(tf.FailedPrecondition, "finding Google Cloud's credentials: %v", err)
		}
	}
	client, err := storage.NewClient(ctx, option.WithHTTPClient(&http.Client{Transport: transport}))
	if err != nil {
		return nil, err
	}
	// By default it tries again for ever, and never does for a write.
	client.SetRetry(storage.WithMaxAttempts(tries), storage.WithPolicy(storage.RetryAlways), storage.WithBackoff(gax.Backoff{Initial: pause}))
	return gcsblob.OpenBucket(ctx, nil, name, &gcsblob.Options{Client: client})
}

// tagOf returns what changes whenever an object's content does.
func tagOf(listed *blob.ListObject) string {
	var inS3 types.Object
	if listed.As(&inS3) {
		return aws.ToString(inS3.ETag)
	}
	var inGCS storage.ObjectAttrs
	listed.As(&inGCS)
	return inGCS.Etag
}

// onlyTagged has S3 refuse other content than was listed. Its times are too coarse to show
// that an object was changed and changed back.
func onlyTagged(tag string) *blob.ReaderOptions {
	return &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		var request *s3.GetObjectInput
		if as(&request) && tag != "" {
			request.IfMatch = &tag
		}
		return nil
	}}
}

// isRefusal reports whether a bucket has denied access, which gocloud takes for a missing object in Google's.
func isRefusal(err error) bool {
	status := 0
	if e, ok := errors.AsType[*googleapi.Error](err); ok {
		status = e.Code
	} else if e, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status = e.HTTPStatusCode()
	}
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// maxSilence is how long a connection may carry nothing either way.
var maxSilence = 30 * time.Second

func limitSilence(t *http.Transport) {
	dialer := &net.Dialer{Timeout: maxSilence}
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn, dialer.Timeout}, nil
	}
}

type impatientConn struct {
	net.Conn
	patience time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience)) // If this fails, so does the read.
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(p)
}
