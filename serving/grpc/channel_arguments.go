package grpc

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/tfgopher/tfgopher/serving/internal/wire"
	"github.com/tfgopher/tfgopher/tf"
)

// ParseChannelArguments turns what TensorFlow Serving takes as --grpc_channel_arguments, such
// as "grpc.max_connection_age_ms=60000,grpc.max_concurrent_streams=8", into options for
// grpc.NewServer. It knows the arguments for keepalive, a connection's age, the size of
// messages and the number of streams. A negative value stands for no limit.
func ParseChannelArguments(arguments string) ([]grpc.ServerOption, error) {
	var options []grpc.ServerOption
	var parameters keepalive.ServerParameters
	var policy keepalive.EnforcementPolicy
	millis := func(d *time.Duration) func(int) { return func(n int) { *d = time.Duration(n) * time.Millisecond } }
	setters := map[string]func(int){
		"grpc.max_connection_age_ms":                   millis(&parameters.MaxConnectionAge),
		"grpc.max_connection_age_grace_ms":             millis(&parameters.MaxConnectionAgeGrace),
		"grpc.max_connection_idle_ms":                  millis(&parameters.MaxConnectionIdle),
		"grpc.keepalive_time_ms":                       millis(&parameters.Time),
		"grpc.keepalive_timeout_ms":                    millis(&parameters.Timeout),
		"grpc.http2.min_ping_interval_without_data_ms": millis(&policy.MinTime),
		"grpc.keepalive_permit_without_calls":          func(n int) { policy.PermitWithoutStream = n != 0 },
		"grpc.max_receive_message_length":              func(n int) { options = append(options, grpc.MaxRecvMsgSize(n)) },
		"grpc.max_send_message_length":                 func(n int) { options = append(options, grpc.MaxSendMsgSize(n)) },
		"grpc.max_concurrent_streams":                  func(n int) { options = append(options, grpc.MaxConcurrentStreams(uint32(n))) },
	}
	for argument := range strings.FieldsFuncSeq(arguments, func(r rune) bool { return r == ',' }) {
		key, value, _ := strings.Cut(argument, "=")
		n, err := strconv.ParseInt(value, 10, 32)
		if setters[key] == nil || err != nil {
			return nil, wire.Errorf(tf.InvalidArgument, "the channel argument %q is not KEY=INTEGER for one of %s",
				argument, strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		}
		if n < 0 {
			n = math.MaxInt32
		}
		setters[key](int(n))
	}
	if parameters != (keepalive.ServerParameters{}) {
		options = append(options, grpc.KeepaliveParams(parameters))
	}
	if policy != (keepalive.EnforcementPolicy{}) {
		options = append(options, grpc.KeepaliveEnforcementPolicy(policy))
	}
	return options, nil
}
