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

// printout is what a program wrote, without the space around it.
type printout struct{ stdout, stderr string }

func (p printout) String() string { return strings.TrimSpace(p.stdout + "\n" + p.stderr) }

// printVersion runs a program with --version, or else version.
func printVersion(ctx context.Context, program string) (printout, error) {
	printed, err := run(ctx, program, "--version")
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return run(ctx, program, "version")
	}
	return printed, err
}

// askVersion also checks that a program runs. The version is unknown if it prints none.
func askVersion(ctx context.Context, program string) (Version, error) {
	printed, err := printVersion(ctx, program)
	output := printed.String()
	if version, err := ParseVersion(output); err == nil {
		return version, nil
	}
	// Among other words only three numbers count, or a year or a build number would.
	for _, text := range word.FindAllString(output, -1) {
		text = strings.TrimRight(text, ".")
		if version, err := ParseVersion(text); err == nil && strings.TrimPrefix(text, "v") == version.number.String() {
			return version, nil
		}
	}
	return Version{}, err
}

func run(ctx context.Context, program, argument string) (printout, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, runTimeout, fmt.Errorf("no answer to %s within %s", argument, runTimeout))
	defer cancel()
	var stdout, stderr outputHead
	cmd := exec.CommandContext(ctx, program, argument)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Run()
	switch output := (printout{strings.TrimSpace(string(stdout)), strings.TrimSpace(string(stderr))}); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return output, nil
	case ctx.Err() != nil:
		return printout{}, context.Cause(ctx)
	case output != printout{}:
		return printout{}, fmt.Errorf("%w: %s", err, rpp.Printable(output.String()))
	}
	return printout{}, err
}

// outputHead keeps the first 512 bytes of a program's output.
type outputHead []byte

func (o *outputHead) Write(chunk []byte) (int, error) {
	*o = append(*o, chunk[:min(len(chunk), 512-len(*o))]...)
	return len(chunk), nil
}
