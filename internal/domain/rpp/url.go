package rpp

import (
	"errors"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// CheckURL says why text is not the URL of a proxy. The error never quotes the text, which may hold a password.
func CheckURL(text string) error {
	parsed, err := url.Parse(text)
	switch {
	case strings.ContainsFunc(text, unicode.IsSpace):
		return errors.New("must not contain white space")
	case !strings.HasPrefix(strings.ToLower(text), "https://"):
		return errors.New("must start with https://")
	case err != nil:
		return errors.New("is not a valid URL")
	case parsed.User != nil:
		return errors.New("must not contain a user name or password")
	case parsed.Hostname() == "":
		return errors.New("must have a host")
	case strings.Contains(parsed.Hostname(), ":") && !strings.HasPrefix(parsed.Host, "["):
		return errors.New("must have its IPv6 address in brackets")
	case strings.ContainsAny(text, "?#"):
		return errors.New("must not have a query or a fragment")
	case parsed.Port() != "" && !isPort(parsed.Port()):
		return errors.New("must have a port from 1 to 65535")
	}
	return nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}
