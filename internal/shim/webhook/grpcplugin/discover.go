package grpcplugin

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	discoverMethod = "/plugin.Plugin/Discover"
	maxEntryBytes  = 256 << 10
)

// Discover asks the plugin at an address for its entry, in plaintext as veradco does.
func Discover(ctx context.Context, address string) (string, error) {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	var entry wrapperspb.BytesValue // On the wire it is ConfigurationResponse{bytes configuration=1}.
	if err := conn.Invoke(ctx, discoverMethod, new(emptypb.Empty), &entry, grpc.MaxCallRecvMsgSize(maxEntryBytes)); err != nil {
		return "", fmt.Errorf("calling Discover at %s: %w", address, err)
	}
	return string(entry.GetValue()), nil
}
