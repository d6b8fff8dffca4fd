package wasm_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/shim/pluginbuild"
	"precast.dev/precast/internal/testenv/ordered"
	"precast.dev/precast/internal/testenv/wasmtest"
)

const emptyModule = "\x00asm\x01\x00\x00\x00"

func load(tb testing.TB, module []byte, configuration string, limits wasm.Limits) *wasm.Plugin {
	tb.Helper()
	p, err := wasm.Load(tb.Context(), module, configuration, limits)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = p.Close(context.Background()) })
	return p
}

func named(name string) plugin.Request {
	return plugin.Request{Name: name, Object: fmt.Appendf(nil, `{"metadata":{"name":%q}}`, name)}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func wantResult(t *testing.T, p *wasm.Plugin, request plugin.Request, want string) {
	t.Helper()
	result, err := p.Execute(t.Context(), request)
	if got := fmt.Sprint(result); err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestPlugin(t *testing.T) {
	const labelled = "{true  [{add /metadata/labels  map[wasm:seen]}]}"
	module, cache := wasmtest.Module(t), t.TempDir()
	p := load(t, module, "some text", wasm.Limits{CacheDir: cache, Timeout: time.Minute})

	for name, want := range ordered.ByKey(map[string]string{
		"hog": "out of memory: the limit is 64 MiB", "panic": "panic: asked to panic", "error": "asked to fail",
	}) {
		t.Run(name+" fails one call", func(t *testing.T) {
			_, err := p.Execute(t.Context(), named(name))
			wantError(t, err, want)
			wantResult(t, p, named("web"), labelled)
		})
	}
	t.Run("an endless loop meets the time limit", func(t *testing.T) {
		hasty := load(t, module, "", wasm.Limits{CacheDir: cache, Timeout: time.Second})
		_, err := hasty.Execute(t.Context(), named("loop"))
		wantError(t, err, "no answer within 1s")
		wantResult(t, hasty, named("web"), labelled)
	})
	t.Run("calls go on beside a loop, which its caller can end", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		looped := make(chan error)
		go func() {
			_, err := p.Execute(ctx, named("loop"))
			looped <- err
		}()
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() { wantResult(t, p, named("web"), labelled) })
		}
		calls.Wait()
		cancel()
		if err := <-looped; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("instances are reused until they fail", func(t *testing.T) {
		var log bytes.Buffer
		logged := load(t, module, "", wasm.Limits{CacheDir: cache, Timeout: time.Minute, Log: slog.New(slog.NewTextHandler(&log, nil))})
		for _, name := range []string{"a", "b", "error", "c"} {
			_, _ = logged.Execute(t.Context(), named(name))
		}
		if strings.Count(log.String(), `"call 1"`) != 2 || strings.Count(log.String(), `"call 2"`) != 1 {
			t.Errorf("the summaries are\n%s", &log)
		}
	})
	t.Run("denial", func(t *testing.T) { wantResult(t, p, named("deny"), "{false denied by the Go plugin []}") })
	t.Run("no files, environment or real clock", func(t *testing.T) {
		wantResult(t, p, named("surroundings"), "{false configuration=some text files=false environment=0 year=2022 []}")
	})
	t.Run("all but managedFields is sent", func(t *testing.T) {
		wantResult(t, p, plugin.Request{
			Operation: "UPDATE", User: plugin.UserInfo{Username: "ci"},
			Object:    json.RawMessage(`{"metadata":{"managedFields":[{}],"name":"echo"},"spec":{"managedFields":9007199254740993}}`),
			OldObject: json.RawMessage(`{"metadata":{"managedFields":[{}]}}`),
		}, `{false {"operation":"UPDATE","userInfo":{"username":"ci"},`+
			`"object":{"metadata":{"name":"echo"},"spec":{"managedFields":9007199254740993}},"oldObject":{"metadata":{}}} []}`)
	})
	t.Run("a null object is empty", func(t *testing.T) {
		wantResult(t, p, plugin.Request{Object: json.RawMessage("null")}, "{true  []}")
	})
	t.Run("a bad configuration fails the load", func(t *testing.T) {
		_, err := wasm.Load(t.Context(), module, "bad", wasm.Limits{CacheDir: cache})
		wantError(t, err, "bad configuration")
	})
	t.Run("compiled code is cached", func(t *testing.T) {
		if files, _ := filepath.Glob(filepath.Join(cache, "*", "*")); len(files) == 0 {
			t.Error("the cache is empty")
		}
	})
	t.Run("closed", func(t *testing.T) {
		if err := p.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
		_, err := p.Execute(t.Context(), named("web"))
		wantError(t, err, "closed")
	})
}

func TestLoadRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		module string
		limits wasm.Limits
		want   string
	}{
		"another module":                 {emptyModule, wasm.Limits{}, "not a precast plugin"},
		"the same, with no usable cache": {emptyModule, wasm.Limits{CacheDir: os.DevNull}, "not a precast plugin"},
		"a truncated module":             {emptyModule + "\x01", wasm.Limits{}, "does not compile"},
		"too little memory":              {emptyModule, wasm.Limits{MemoryBytes: 64}, "between 16Mi and 4Gi"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := wasm.Load(t.Context(), []byte(c.module), "", c.limits)
			wantError(t, err, c.want)
		})
	}
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}

func TestUnpack(t *testing.T) {
	module := []byte(emptyModule)
	packed, err := wasm.Pack(module)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"raw":            {module, ""},
		"gzip":           {gzipped(module), ""},
		"zstd":           {packed, ""},
		"another digest": {[]byte(emptyModule + "x"), "but the entry pins"},
		"text":           {[]byte("package main"), "not a WebAssembly module"},
		"truncated":      {packed[:len(packed)-2], "cannot be decompressed"},
		"too large":      {slices.Repeat(gzipped(make([]byte, 1<<20)), 65), "larger than 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := wasm.Unpack(c.data, wasm.Digest(module))
			if c.want != "" {
				wantError(t, err, c.want)
			} else if err != nil || !bytes.Equal(got, module) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestExample(t *testing.T) {
	source, err := os.ReadFile("../../../../examples/plugin/memory_limits.go")
	if err != nil {
		t.Fatal(err)
	}
	module, err := pluginbuild.Build(t.Context(), "plugin.go", source)
	if err != nil || len(module) >= 4e6 {
		t.Fatalf("built %d bytes, want under 4 MB: %v", len(module), err)
	}
	limits := wasm.Limits{CacheDir: t.TempDir(), Timeout: time.Minute}
	lenient, strict := load(t, module, `{"default": "256Mi"}`, limits), load(t, module, "", limits)
	for name, c := range map[string]struct {
		plugin     *wasm.Plugin
		spec, want string
	}{
		"the default": {lenient, `{"containers":[{}]}`, "{true  [{add /spec/containers/0/resources  map[limits:map[memory:256Mi]]}]}"},
		"the request": {
			strict, `{"jobTemplate":{"spec":{"template":{"spec":{"initContainers":[{"resources":{"requests":{"memory":"1Gi"}}}]}}}}}`,
			"{true  [{add /spec/jobTemplate/spec/template/spec/initContainers/0/resources/limits  map[memory:1Gi]}]}",
		},
		"other limits": {lenient, `{"containers":[{"resources":{"limits":{"cpu":1}}}]}`, "{true  [{add /spec/containers/0/resources/limits/memory  256Mi}]}"},
		"has a limit":  {strict, `{"containers":[{"resources":{"limits":{"memory":"1Gi"}}}]}`, "{true  []}"},
		"no default":   {strict, `{"containers":[{"name":"web"}]}`, "{false container web needs a memory request or limit []}"},
	} {
		t.Run(name, func(t *testing.T) {
			wantResult(t, c.plugin, plugin.Request{Operation: "CREATE", Object: []byte(`{"spec":` + c.spec + `}`)}, c.want)
		})
	}
}

func BenchmarkExecute(b *testing.B) {
	p := load(b, wasmtest.Module(b), "", wasm.Limits{})
	request := plugin.Request{Object: fmt.Appendf(nil, `{"metadata":{"name":"web"},"data":{"text":%q}}`, strings.Repeat("x", 2000))}
	for b.Loop() {
		if _, err := p.Execute(b.Context(), request); err != nil {
			b.Fatal(err)
		}
	}
}
