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
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	precast = flag.String("precast", "bin/precast", "the precast binary")
	helm    = flag.String("helm", ".tools/bin/helm", "the Helm binary")
	only    = flag.String("only", "", "run only the rows whose name has this text")
	rounds  = flag.Int("rounds", 5, "how often to run each command")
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
	// differs says that the command ends with 1.
	differs bool
	// base is the job that this one is compared with, if any.
	base *job
	runs []measurement
}

type measurement struct {
	wall    time.Duration
	peakKiB int64
}

func (j *job) median() measurement {
	return slices.SortedFunc(slices.Values(j.runs), func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })[len(j.runs)/2]
}

func (j *job) comparison() string {
	if j.base == nil {
		return ""
	}
	ratio := j.median().wall.Seconds() / j.base.median().wall.Seconds()
	if j.base.command[0] == *helm {
		return fmt.Sprintf("%.1f times Helm's speed", 1/ratio)
	}
	return fmt.Sprintf("%.1f times the time of: %s", ratio, j.base.name)
}

func run(dir string) error {
	w := &workshop{dir: dir}
	all := w.jobs()
	if err := errors.Join(append(w.errs, w.checkChart())...); err != nil {
		return err
	}
	isAsked := func(j *job) bool { return strings.Contains(j.name, *only) }
	jobs := slices.DeleteFunc(slices.Clone(all), func(j *job) bool {
		return !isAsked(j) && !slices.ContainsFunc(all, func(other *job) bool { return other.base == j && isAsked(other) })
	})
	// Rounds take turns, so that a busy moment does not fall on one job alone.
	for range *rounds {
		for _, j := range jobs {
			m, err := j.measure(os.DevNull)
			if err != nil {
				return err
			}
			j.runs = append(j.runs, m)
		}
	}
	fmt.Println("| Work | Wall time | Peak memory | Ratio |\n|---|---|---|---|")
	for _, j := range jobs {
		fmt.Printf("| %s | %.2f s | %d MiB | %s |\n", j.name, j.median().wall.Seconds(), j.median().peakKiB/1024, j.comparison())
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

func (j *job) measure(stdout string) (measurement, error) {
	input, err := os.Open(cmp.Or(j.stdin, os.DevNull))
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
	cmd := exec.Command(j.command[0], j.command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, output, &stderr
	start := time.Now()
	if err := cmd.Run(); !j.differs && err != nil || j.differs && cmd.ProcessState.ExitCode() != 1 {
		return measurement{}, errors.Join(fmt.Errorf("%s ended wrongly:\n%s", cmd, &stderr), err)
	}
	state := cmd.ProcessState
	return measurement{wall: time.Since(start), peakKiB: state.SysUsage().(*syscall.Rusage).Maxrss}, nil
}
