//go:build unix

package input

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/model/object"
)

// BenchmarkSplitter compares reading a text in batches with giving all of it to one parser.
// Every object is dropped, as a second pass drops what the first generated.
func BenchmarkSplitter(b *testing.B) {
	documents, items := tenThousandClusters()
	for shape, text := range map[string]string{"stream": strings.Join(documents, "---\n"), "list": listHead + strings.Join(items, "")} {
		for way, read := range map[string]func(*source){
			"split": func(s *source) { s.read([]byte(text)) },
			"whole": func(s *source) { readWhole(b, s, []byte(text)) },
		} {
			b.Run(shape+"/"+way, func(b *testing.B) {
				start := cpuTime(b)
				for b.Loop() {
					read(dropping(func() {}))
				}
				b.ReportMetric(float64((cpuTime(b)-start).Milliseconds())/float64(b.N), "cpu-ms/op")
				var memory runtime.MemStats
				read(dropping(sync.OnceFunc(func() { runtime.GC(); runtime.ReadMemStats(&memory) })))
				b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
			})
		}
	}
}

func dropping(onObject func()) *source {
	return &source{name: "fleet", named: true, run: newRun(Options{Keep: func(*object.Object) *object.Object {
		onObject()
		return nil
	}})}
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// readWhole is the simplest reader: one decoder, which yields a document at a time.
func readWhole(b *testing.B, s *source, text []byte) {
	b.Helper()
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			b.Fatal(err)
		}
		s.addDocuments(new(result), document.Content...)
	}
}
