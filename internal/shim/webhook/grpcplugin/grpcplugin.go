// Package grpcplugin calls admission plugins that speak veradco's gRPC protocol.
package grpcplugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/schemas"
)

const (
	defaultTimeout = "500ms"
	// maxBackground bounds the calls that grpcAutoAccept has under way.
	maxBackground = 64
)

// reconnect caps the backoff at 2 s. With gRPC's default of two minutes, reviews would keep failing long after a plugin has restarted.
var reconnect = grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second},
	MinConnectTimeout: 5 * time.Second,
}

type client struct {
	entry      schemas.AdmissionPlugin
	timeout    time.Duration
	conn       *grpc.ClientConn
	background *semaphore.Weighted
}

// New returns the plugin at entry.Path, which is also an io.Closer. It connects at the first call.
// A call that gives no verdict is an error, for the chain to judge by failurePolicy or grpcUnallowOnFailure.
func New(entry schemas.AdmissionPlugin) (admission.Plugin, error) {
	timeout, err := time.ParseDuration(cmp.Or(entry.Timeout, defaultTimeout))
	if err != nil {
		return nil, fmt.Errorf("timeout: %w", err)
	}
	security, err := transportSecurity(entry)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient("passthrough:///"+entry.Path, grpc.WithTransportCredentials(security),
		grpc.WithConnectParams(reconnect), grpc.WithDefaultCallOptions(grpc.ForceCodec(codec{})))
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	return &client{entry: entry, timeout: timeout, conn: conn, background: semaphore.NewWeighted(maxBackground)}, nil
}

func (c *client) Execute(ctx context.Context, request *admission.Request) (plugin.Result, error) {
	message := &call{review: request.Review, configuration: c.entry.Configuration, dryRun: request.DryRun}
	if c.entry.GRPCAutoAccept {
		c.notify(context.WithoutCancel(ctx), message)
		return plugin.Result{Allowed: true}, nil
	}
	return c.ask(ctx, message)
}

func (c *client) ask(ctx context.Context, message *call) (plugin.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	var answer reply
	if err := c.conn.Invoke(ctx, executeMethod, message, &answer); err != nil {
		return plugin.Result{}, fmt.Errorf("calling %s: %w", c.entry.Path, err)
	}
	return answer.result()
}

func (c *client) notify(ctx context.Context, message *call) {
	if !c.background.TryAcquire(1) {
		slog.Warn("background call dropped: too many are under way", "plugin", c.entry.Name)
		return
	}
	go func() {
		defer c.background.Release(1)
		if _, err := c.ask(ctx, message); err != nil {
			slog.Warn("background call failed", "plugin", c.entry.Name, "error", err)
		}
	}()
}

// Close waits for the background calls, which the timeout bounds, and disconnects.
func (c *client) Close() error {
	if err := c.background.Acquire(context.Background(), maxBackground); err != nil {
		return errors.Join(err, c.conn.Close())
	}
	defer c.background.Release(maxBackground)
	return c.conn.Close()
}
