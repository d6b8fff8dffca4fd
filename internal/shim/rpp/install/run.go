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
	// word matches a whole token, so that no part of go1.24.3 or 10.0.0.1 is mistaken for a version.
	word = regexp.MustCompile(`[0-9A-Za-z.-]+`)
)

// askVersion runs a program with --version, or else version, which also checks that it runs. The version is unknown if it prints none.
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
	var stdout, stderr outputHead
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

// outputHead keeps the first 512 bytes of a program's output.
type outputHead []byte

func (o *outputHead) Write(chunk []byte) (int, error) {
	*o = append(*o, chunk[:min(len(chunk), 512-len(*o))]...)
	return len(chunk), nil
}
