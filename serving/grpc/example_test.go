package grpc_test

import (
	"fmt"
	"log"
	"maps"
	"slices"

	"google.golang.org/grpc"

	"github.com/tfgopher/tfgopher/serving"
	servinggrpc "github.com/tfgopher/tfgopher/serving/grpc"
)

func Example() {
	manager, err := serving.NewManager(serving.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer manager.Close()

	server := grpc.NewServer(grpc.MaxRecvMsgSize(64 << 20))
	servinggrpc.Register(server, manager, servinggrpc.Options{})
	fmt.Println(slices.Sorted(maps.Keys(server.GetServiceInfo())))
	// Output: [grpc.health.v1.Health tensorflow.serving.ModelService tensorflow.serving.PredictionService]
}

func ExampleParseChannelArguments() {
	options, err := servinggrpc.ParseChannelArguments("grpc.max_connection_age_ms=60000,grpc.max_receive_message_length=-1")
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(options...)
	defer server.Stop()
	fmt.Println(len(options))
	// Output: 2
}
