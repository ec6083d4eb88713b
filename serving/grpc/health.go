package grpc

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/tfgopher/tfgopher/serving"
)

// health reports whether the manager is ready.
type health struct {
	healthpb.UnimplementedHealthServer
	manager *serving.Manager
}

func (h *health) state(service string) healthpb.HealthCheckResponse_ServingStatus {
	switch service {
	case "", predictionService, modelService, "PredictionService", "ModelService":
		if h.manager.Ready() != nil {
			return healthpb.HealthCheckResponse_NOT_SERVING
		}
		return healthpb.HealthCheckResponse_SERVING
	}
	return healthpb.HealthCheckResponse_SERVICE_UNKNOWN
}

func (h *health) Check(_ context.Context, request *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	state := h.state(request.Service)
	if state == healthpb.HealthCheckResponse_SERVICE_UNKNOWN {
		return nil, status.Errorf(codes.NotFound, "there is no service %.100q", request.Service)
	}
	return &healthpb.HealthCheckResponse{Status: state}, nil
}

func (h *health) Watch(request *healthpb.HealthCheckRequest, stream healthpb.Health_WatchServer) error {
	last := healthpb.HealthCheckResponse_UNKNOWN
	for tick := time.Tick(time.Second); ; {
		if state := h.state(request.Service); state != last {
			if err := stream.Send(&healthpb.HealthCheckResponse{Status: state}); err != nil {
				return err
			}
			last = state
		}
		select {
		case <-tick:
		case <-stream.Context().Done():
			return status.FromContextError(stream.Context().Err()).Err()
		}
	}
}
