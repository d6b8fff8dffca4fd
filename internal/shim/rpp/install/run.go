package install

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"time"

	"precast.dev/precast/internal/shim/rpp"
)

var (
	runTimeout     = 10 * time.Second
	printedVersion = regexp.MustCompile(`v?\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?`)
)

// askVersion proves that a program runs. The version is unknown if it prints none.
func askVersion(ctx context.Context, program string) (Version, error) {
	output, err := run(ctx, program, "--version")
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		output, err = run(ctx, program, "version")
	}
	if err != nil {
		return Version{}, err
	}
	version, _ := ParseVersion(printedVersion.FindString(output))
	return version, nil
}

func run(ctx context.Context, program, argument string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, runTimeout, fmt.Errorf("no answer to %s within %s", argument, runTimeout))
	defer cancel()
	var output opening
	cmd := exec.CommandContext(ctx, program, argument)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	err := cmd.Run()
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return string(output), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case len(output) > 0:
		return "", fmt.Errorf("%w: %s", err, rpp.Printable(string(output)))
	}
	return "", err
}

// opening keeps the first bytes of a program's output.
type opening []byte

func (o *opening) Write(chunk []byte) (int, error) {
	*o = append(*o, chunk[:min(len(chunk), 512-len(*o))]...)
	return len(chunk), nil
}
