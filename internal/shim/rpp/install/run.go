package install

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"precast.dev/precast/internal/shim/rpp"
)

var (
	runTimeout = 10 * time.Second
	// word takes in what surrounds a version, so that neither go1.24.3 nor 10.0.0.1 passes for one.
	word = regexp.MustCompile(`[0-9A-Za-z.-]+`)
)

// askVersion proves that a program runs. The version is unknown if it prints none.
func askVersion(ctx context.Context, program string) (Version, error) {
	output, err := run(ctx, program, "--version")
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		output, err = run(ctx, program, "version")
	}
	for _, text := range word.FindAllString(output, -1) {
		if version, err := ParseVersion(strings.TrimRight(text, ".")); err == nil {
			return version, nil
		}
	}
	return Version{}, err
}

// run returns what the program wrote to stdout, and then what it wrote to stderr.
func run(ctx context.Context, program, argument string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, runTimeout, fmt.Errorf("no answer to %s within %s", argument, runTimeout))
	defer cancel()
	var stdout, stderr opening
	cmd := exec.CommandContext(ctx, program, argument)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Run()
	switch output := strings.TrimSpace(string(stdout) + "\n" + string(stderr)); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return output, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case output != "":
		return "", fmt.Errorf("%w: %s", err, rpp.Printable(output))
	}
	return "", err
}

// opening keeps the first bytes of a program's output.
type opening []byte

func (o *opening) Write(chunk []byte) (int, error) {
	*o = append(*o, chunk[:min(len(chunk), 512-len(*o))]...)
	return len(chunk), nil
}
