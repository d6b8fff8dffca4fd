package main

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"precast.dev/precast/internal/files/input"
)

// inputLimit is the --max-input flag. Zero means the reader's default.
type inputLimit struct{ bytes int64 }

func (l *inputLimit) addTo(cmd *cobra.Command) {
	l.bytes = input.DefaultMaxBytes
	cmd.Flags().Var(l, "max-input", "refuse inputs that are larger than this, all together")
}

func (l *inputLimit) Type() string { return "SIZE" }
func (l *inputLimit) String() string {
	return resource.NewQuantity(l.bytes, resource.BinarySI).String()
}

func (l *inputLimit) Set(text string) error {
	size, err := resource.ParseQuantity(text)
	if err != nil || size.Sign() <= 0 {
		return errors.New("write a size such as 512Mi or 2Gi")
	}
	l.bytes = size.Value()
	return nil
}
