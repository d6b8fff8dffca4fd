//go:build linux

// Command bench times precast beside Helm on fleets that it writes itself. Run it with make bench.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	precast = flag.String("precast", "bin/precast", "the precast binary")
	helm    = flag.String("helm", ".tools/bin/helm", "the Helm binary")
	only    = flag.String("only", "", "run only the rows whose name has this text")
	rounds  = flag.Int("rounds", 3, "how often to run each command")
)

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp("", "precast-bench")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(run(dir), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

// job is one row of the table.
type job struct {
	name    string
	command []string
	stdin   string
	runs    []measurement
}

type measurement struct {
	wall, cpu time.Duration
	peakKiB   int64
}

func run(dir string) error {
	in := func(name string) string { return filepath.Join(dir, name) }
	if err := prepare(in); err != nil {
		return err
	}
	render := func(fleet string) []string { return []string{*precast, "render", "--generated-only", in(fleet)} }
	overrides := []string{*precast, "render", in("overrides.yaml")} // The annotated clusters are part of the result.
	jobs := []*job{
		{name: "`helm template`, 10,000 clusters", command: helmTemplate(in, "10000")},
		{name: "`precast render`, 10,000 clusters", command: render("10000.yaml")},
		{name: "`precast render`, 10,000 clusters, per-cluster `Patch`", command: append(render("10000.yaml"), in("patch.yaml"))},
		{name: "`precast render`, 10,000 clusters, `Overrides` mode", command: overrides},
		{name: "`precast render`, 10,000 clusters, `Overrides` mode, per-cluster `Patch`", command: append(slices.Clone(overrides), in("patch.yaml"))},
		{name: "`precast render`, 100,000 clusters", command: render("100000.yaml")},
		{name: "`precast render`, 1 cluster", command: render("1.yaml")},
		{name: "`precast fn`, 10,000 clusters", command: []string{*precast, "fn"}, stdin: in("first-pass.yaml")},
		{name: "`precast fn`, second pass", command: []string{*precast, "fn"}, stdin: in("second-pass.yaml")},
	}
	jobs = slices.DeleteFunc(jobs, func(j *job) bool { return !strings.Contains(j.name, *only) })
	// Rounds take turns, so that a busy moment does not fall on one job alone.
	for range *rounds {
		for _, j := range jobs {
			m, err := measure(j.command, j.stdin, os.DevNull)
			if err != nil {
				return err
			}
			j.runs = append(j.runs, m)
		}
	}
	fmt.Println("| Run | Wall time | CPU time | Peak memory |\n|---|---|---|---|")
	for _, j := range jobs {
		slices.SortFunc(j.runs, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
		median := j.runs[len(j.runs)/2]
		fmt.Printf("| %s | %.2f s | %.2f s | %d MiB |\n", j.name, median.wall.Seconds(), median.cpu.Seconds(), median.peakKiB/1024)
	}
	return nil
}

func helmTemplate(in func(string) string, fleet string) []string {
	return []string{*helm, "template", "fleet", in("chart"), "--values", in(fleet + ".values.yaml")}
}

func prepare(in func(string) string) error {
	for _, size := range []int{1, 8, 10_000, 100_000} {
		if err := writeFleet(in(fmt.Sprint(size)), fleetOf(size)); err != nil {
			return err
		}
	}
	if err := errors.Join(writeChart(in), writePatchFleets(in, fleetOf(10_000)), writeResourceList(in("first-pass.yaml"), fleetOf(10_000))); err != nil {
		return err
	}
	if _, err := measure([]string{*precast, "fn"}, in("first-pass.yaml"), in("second-pass.yaml")); err != nil {
		return err
	}
	ours, ourErr := documents(*precast, "render", "--generated-only", in("8.yaml"))
	theirs, theirErr := documents(helmTemplate(in, "8")...)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	if len(ours) != 16 || !slices.Equal(ours, theirs) {
		return errors.New("the chart and precast do not render the same agents")
	}
	return nil
}

// documents returns the sorted documents that a command prints, without what precedes their first field.
func documents(command ...string) ([]string, error) {
	text, err := exec.Command(command[0], command[1:]...).Output()
	var all []string
	for document := range strings.SplitSeq(string(text), "---\n") {
		if start := strings.Index(document, "apiVersion:"); start >= 0 {
			all = append(all, strings.TrimSpace(document[start:]))
		}
	}
	slices.Sort(all)
	return all, err
}

func measure(command []string, stdin, stdout string) (measurement, error) {
	input, err := os.Open(cmp.Or(stdin, os.DevNull))
	if err != nil {
		return measurement{}, err
	}
	defer input.Close()
	output, err := os.Create(stdout)
	if err != nil {
		return measurement{}, err
	}
	defer output.Close()

	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, output, &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return measurement{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	return measurement{wall: time.Since(start), cpu: state.UserTime() + state.SystemTime(), peakKiB: state.SysUsage().(*syscall.Rusage).Maxrss}, nil
}
