// Package wasm runs Go admission plugins, compiled to WebAssembly, under a time and a memory limit.
package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	admissionv1 "k8s.io/api/admission/v1"

	"precast.dev/precast/fn/plugin"
)

const (
	defaultTimeout = 2 * time.Second
	defaultMemory  = 64 << 20
	// Go's runtime needs about 8 MiB, and WebAssembly addresses 4 GiB.
	minMemory, maxMemory = 16 << 20, 4 << 30
	pageBytes            = 64 << 10
	// startTimeout is the least that Init gets, so that a tight Timeout does not keep instances from starting.
	startTimeout = 10 * time.Second
	// maxInstances bounds a plugin's memory, and leaves room beside a few calls that hang.
	maxInstances = 8
)

// Limits says how a plugin runs. The zero value is usable.
type Limits struct {
	Timeout     time.Duration // of one call; 2 s if zero
	MemoryBytes int64         // of one instance; 64 MiB if zero
	CacheDir    string        // keeps compiled code; none is kept if empty or unusable
	Log         *slog.Logger  // gets the plugin's summaries; may be nil
}

// DefaultCacheDir returns the user's folder for compiled code, or "" if there is none.
func DefaultCacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "precast", "wasm")
}

// Plugin is a compiled module and its pool of instances. It is safe for concurrent use.
type Plugin struct {
	limits        Limits
	configuration string
	cache         wazero.CompilationCache
	runtime       wazero.Runtime
	code          wazero.CompiledModule

	running chan struct{} // holds a token for each call
	inUse   sync.RWMutex  // lets Close wait for the calls
	closed  bool

	idleLock sync.Mutex
	idle     []*instance
}

// Load compiles a raw module and starts one instance, so that a bad configuration shows at once.
func Load(ctx context.Context, module []byte, configuration string, limits Limits) (*Plugin, error) {
	limits.Timeout = cmp.Or(limits.Timeout, defaultTimeout)
	limits.MemoryBytes = cmp.Or(limits.MemoryBytes, defaultMemory)
	if limits.MemoryBytes < minMemory || limits.MemoryBytes > maxMemory {
		return nil, fmt.Errorf("the memory limit is %d bytes: set it between 16Mi and 4Gi", limits.MemoryBytes)
	}
	p := &Plugin{limits: limits, configuration: configuration, running: make(chan struct{}, maxInstances)}
	err := p.compile(ctx, module, limits.CacheDir)
	if err != nil && limits.CacheDir != "" { // A read-only or damaged cache may only cost time.
		err = p.compile(ctx, module, "")
	}
	if err != nil {
		return nil, fmt.Errorf("the module does not compile: %w", err)
	}
	first, err := p.start(ctx)
	if err != nil {
		return nil, errors.Join(err, p.release(ctx))
	}
	p.put(first)
	return p, nil
}

func (p *Plugin) compile(ctx context.Context, module []byte, cacheDir string) (err error) {
	if cacheDir == "" {
		p.cache = wazero.NewCompilationCache()
	} else if p.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
		return err
	}
	p.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().
		WithCompilationCache(p.cache).
		WithCloseOnContextDone(true).
		WithMemoryLimitPages(uint32(p.limits.MemoryBytes/pageBytes)))
	if _, err = wasi_snapshot_preview1.Instantiate(ctx, p.runtime); err == nil {
		p.code, err = p.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), module)
	}
	if err != nil {
		return errors.Join(err, p.release(ctx))
	}
	return nil
}

// Review is what a plugin for veradco gets.
type Review struct {
	Request admissionv1.AdmissionRequest `json:"request"`
	// DryRun is set if the request or the policy entry is a dry run.
	DryRun bool `json:"dryRun"`
	// MetadataOnly asks for the object as on veradco's others routes, whatever its kind.
	MetadataOnly bool `json:"metadataOnly"`
}

// TakesReview reports whether the plugin was written for veradco, and so is called with Review and not with Execute.
func (p *Plugin) TakesReview() bool { return p.code.ExportedFunctions()[reviewExport] != nil }

// Review runs one request, as Execute does.
func (p *Plugin) Review(ctx context.Context, review Review) (plugin.Result, error) {
	request := &review.Request
	object, oldObject := request.Object.Raw, request.OldObject.Raw
	request.Object.Raw, request.OldObject.Raw = nil, nil
	return p.run(ctx, string(request.UID), review, object, oldObject)
}

// Execute runs one request. After an error its instance is discarded, so no other request is affected.
func (p *Plugin) Execute(ctx context.Context, request plugin.Request) (plugin.Result, error) {
	object, oldObject := request.Object, request.OldObject
	request.Object, request.OldObject = nil, nil
	return p.run(ctx, request.UID, request, object, oldObject)
}

func (p *Plugin) run(ctx context.Context, uid string, request any, object, oldObject []byte) (plugin.Result, error) {
	select {
	case p.running <- struct{}{}:
		defer func() { <-p.running }()
	case <-ctx.Done():
		return plugin.Result{}, fmt.Errorf("waiting for a free instance: %w", ctx.Err())
	}
	p.inUse.RLock()
	defer p.inUse.RUnlock()
	if p.closed {
		return plugin.Result{}, errors.New("the plugin is closed")
	}
	in, err := p.take(ctx)
	if err != nil {
		return plugin.Result{}, err
	}
	answer, err := in.execute(ctx, request, object, oldObject)
	if err != nil {
		in.close(ctx)
		return plugin.Result{}, err
	}
	p.put(in)
	if answer.Summary != "" && p.limits.Log != nil {
		p.limits.Log.InfoContext(ctx, "plugin summary", "uid", uid, "summary", answer.Summary)
	}
	return answer.Result, nil
}

// take returns the instance used last, or a new one.
func (p *Plugin) take(ctx context.Context) (*instance, error) {
	p.idleLock.Lock()
	last := len(p.idle) - 1
	if last < 0 {
		p.idleLock.Unlock()
		return p.start(ctx)
	}
	defer p.idleLock.Unlock()
	in := p.idle[last]
	p.idle[last], p.idle = nil, p.idle[:last]
	return in, nil
}

func (p *Plugin) put(in *instance) {
	p.idleLock.Lock()
	defer p.idleLock.Unlock()
	p.idle = append(p.idle, in)
}

// Close waits for the running calls, and frees the instances and the compiled code.
func (p *Plugin) Close(ctx context.Context) error {
	p.inUse.Lock()
	defer p.inUse.Unlock()
	if p.closed {
		return nil
	}
	p.closed, p.idle = true, nil
	return p.release(ctx)
}

func (p *Plugin) release(ctx context.Context) error {
	return errors.Join(p.runtime.Close(ctx), p.cache.Close(ctx))
}
