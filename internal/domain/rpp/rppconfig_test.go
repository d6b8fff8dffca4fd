package rpp

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEncode(t *testing.T) {
	for name, test := range map[string]struct {
		config Config
		want   map[string]string
	}{
		"nothing": {Config{CA: " \n"}, map[string]string{"endpoints": "[]"}},
		"everything": {
			Config{Endpoints: []string{"192.0.2.1:1", "[2001:db8::1]:1"}, CA: "\nPEM\n\n", PublicEndpoint: "https://a/"},
			map[string]string{"endpoints": `["192.0.2.1:1","[2001:db8::1]:1"]`, "ca.crt": "PEM\n", "publicEndpoint": "https://a/"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := test.config.Encode(); !maps.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestParse(t *testing.T) {
	for name, test := range map[string]struct {
		endpoints string
		want      []string
		malformed bool
	}{
		"empty":                   {endpoints: ""},
		"no pod ready":            {endpoints: "[]"},
		"order kept, gaps not":    {endpoints: `["b:1", "", "a:1", "b:1"]`, want: []string{"b:1", "a:1", "b:1"}},
		"bare address":            {endpoints: "192.0.2.1:4219", malformed: true},
		"array of something else": {endpoints: "[1]", malformed: true},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Parse(map[string]string{"endpoints": test.endpoints, "ca.crt": "junk", "publicEndpoint": "ftp:", "new": "key"})
			if test.malformed {
				if err == nil || !strings.Contains(err.Error(), "endpoints of ConfigMap registry-packages-proxy-config") {
					t.Errorf("got %v, want an error that names the key and the ConfigMap", err)
				}
			} else if err != nil || !slices.Equal(got.Endpoints, test.want) || got.CA != "junk" || got.PublicEndpoint != "ftp:" {
				t.Errorf("got %q and %v, want endpoints %q and the rest as written", got, err, test.want)
			}
		})
	}
}

func TestCheckURL(t *testing.T) {
	for url, want := range map[string]string{
		"https://example.com":                "",
		"https://[2001:db8::1]:8443/prefix/": "",
		"http://example.com":                 "must start with https://",
		"example.com":                        "must start with https://",
		"https://:443":                       "must have a host",
		"https://me:secret@example.com":      "must not contain a user name or password",
		"https://example.com?":               "must not have a query or a fragment",
		"https://example.com#":               "must not have a query or a fragment",
		"https://example.com:65536":          "must have a port from 1 to 65535",
		"https://example.com/\n":             "must not contain white space",
		"https://example.com/%zz":            "is not a valid URL",
	} {
		got := ""
		if err := CheckURL(url); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", url, got, want)
		}
	}
}
