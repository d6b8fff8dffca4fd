package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"precast.dev/precast/fn/plugin"
)

const (
	maxReplyBytes  = 4 << 20
	maxStderrBytes = 64 << 10
	// reviewExport takes the place of precast_v1_execute in a plugin for veradco.
	reviewExport = "precast_v1_review"
)

// instance serves one call at a time. Its other side is fn/plugin/exports_wasip1.go, or pluginbuild's adapter for veradco.
type instance struct {
	limits Limits
	module api.Module
	stderr tail

	buffer, onExecute api.Function
}

type reply struct {
	Result  plugin.Result `json:"result"`
	Summary string        `json:"summary"`
	Error   *string       `json:"error"`
}

func (p *Plugin) start(ctx context.Context) (*instance, error) {
	in := &instance{limits: p.limits}
	// wazero's defaults are the sandbox: no files, sockets or environment, and a made-up clock and random source.
	// flag and klog read the program's name as they start.
	config := wazero.NewModuleConfig().WithName("").WithArgs("plugin").WithStartFunctions().WithStderr(&in.stderr)
	var err error
	if in.module, err = p.runtime.InstantiateModule(ctx, p.code, config); err != nil {
		return nil, fmt.Errorf("the module does not start: %w", err)
	}
	if err := in.initialize(ctx, p.configuration); err != nil {
		in.close(ctx)
		return nil, fmt.Errorf("starting the plugin: %w", err)
	}
	return in, nil
}

func (in *instance) initialize(ctx context.Context, configuration string) error {
	export := in.module.ExportedFunction
	onStart, onInit := export("_initialize"), export("precast_v1_init")
	in.buffer, in.onExecute = export("precast_v1_buffer"), export("precast_v1_execute")
	if in.onExecute == nil {
		in.onExecute = export(reviewExport)
	}
	if slices.Contains([]api.Function{onStart, onInit, in.buffer, in.onExecute}, nil) || in.module.ExportedMemory("memory") == nil {
		return errors.New("the module is not a precast plugin: import fn/plugin, and build it with precast-shim plugin build")
	}
	ctx, cancel := withTimeLimit(ctx, max(in.limits.Timeout, startTimeout))
	defer cancel()
	if _, err := onStart.Call(ctx); err != nil {
		return in.explain(ctx, err)
	}
	_, err := in.exchange(ctx, []byte(configuration), onInit)
	return err
}

func (in *instance) execute(ctx context.Context, request any, object, oldObject json.RawMessage) (reply, error) {
	object, oldObject = forPlugin(object), forPlugin(oldObject)
	head, err := json.Marshal(request)
	if err != nil {
		return reply{}, err
	}
	ctx, cancel := withTimeLimit(ctx, in.limits.Timeout)
	defer cancel()
	return in.exchange(ctx, slices.Concat(head, object, oldObject), in.onExecute, uint64(len(head)), uint64(len(head)+len(object)))
}

func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s: %w", limit, context.DeadlineExceeded))
}

func (in *instance) exchange(ctx context.Context, input []byte, export api.Function, arguments ...uint64) (reply, error) {
	in.stderr = in.stderr[:0]
	address, err := in.call(ctx, in.buffer, uint64(len(input)))
	if err != nil {
		return reply{}, err
	}
	if !in.module.Memory().Write(uint32(address), input) {
		return reply{}, errors.New("the module's buffer is outside its memory")
	}
	place, err := in.call(ctx, export, arguments...)
	if err != nil {
		return reply{}, err
	}
	output, ok := in.module.Memory().Read(uint32(place>>32), uint32(place))
	if !ok || len(output) > maxReplyBytes {
		return reply{}, fmt.Errorf("the result is larger than %d MiB, or outside the module's memory", maxReplyBytes>>20)
	}
	return decodeReply(output)
}

func (in *instance) call(ctx context.Context, export api.Function, arguments ...uint64) (uint64, error) {
	results, err := export.Call(ctx, arguments...)
	if err != nil {
		return 0, in.explain(ctx, err)
	}
	if len(results) != 1 {
		return 0, fmt.Errorf("an export of the module returns %d values, not one", len(results))
	}
	return results[0], nil
}

func decodeReply(output []byte) (reply, error) {
	decoder := json.NewDecoder(bytes.NewReader(output))
	decoder.UseNumber() // A patch's large integers keep their digits.
	var answer reply
	if err := decoder.Decode(&answer); err != nil {
		return reply{}, fmt.Errorf("the result is unreadable: %w", err)
	}
	if answer.Error != nil {
		return reply{}, errors.New(*answer.Error)
	}
	return answer, nil
}

// explain turns a trap into one line, by what Go's runtime wrote as it died.
func (in *instance) explain(ctx context.Context, trap error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for line := range strings.Lines(string(in.stderr)) {
		switch {
		case strings.HasPrefix(line, "fatal error: out of memory"):
			return fmt.Errorf("out of memory: the limit is %d MiB", in.limits.MemoryBytes>>20)
		case strings.HasPrefix(line, "panic: "), strings.HasPrefix(line, "fatal error: "):
			return fmt.Errorf("%.500s", strings.TrimSpace(line))
		}
	}
	reason, _, _ := strings.Cut(trap.Error(), "\n")
	return errors.New(reason)
}

func (in *instance) close(ctx context.Context) {
	_ = in.module.Close(ctx) // It holds nothing but memory.
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	*t = append(*t, text[max(0, len(text)-maxStderrBytes):]...)
	*t = (*t)[max(0, len(*t)-maxStderrBytes):]
	return len(text), nil
}
