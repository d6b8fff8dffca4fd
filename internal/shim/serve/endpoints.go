package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/spf13/pflag"
)

// Endpoints says where a server listens, and with which certificate.
type Endpoints struct {
	Address, HealthAddress string
	CertFile, KeyFile      string
	// Certificate replaces CertFile and KeyFile, for a server that generates its own certificate.
	Certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// AddFlags defines the flags that this package's errors name.
func (e *Endpoints) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&e.Address, "listen", "", "address to serve on, such as :8443; loopback only without a certificate")
	flags.StringVar(&e.HealthAddress, "health-listen", "", "address of /healthz, /readyz and /metrics, in plain HTTP (default none)")
	flags.StringVar(&e.CertFile, "tls-cert-file", "", "PEM file of the serving certificate; reloaded on change")
	flags.StringVar(&e.KeyFile, "tls-key-file", "", "PEM file of its key; reloaded on change")
}

// Validate checks the addresses without listening. It rejects plain HTTP except on loopback, since requests may carry credentials.
func (e Endpoints) Validate() error {
	switch {
	case e.Address == "":
		return errors.New("--listen is required, such as --listen 127.0.0.1:8443")
	case !isAddress(e.Address):
		return fmt.Errorf("--listen %q is not HOST:PORT or :PORT", e.Address)
	case e.HealthAddress != "" && !isAddress(e.HealthAddress):
		return fmt.Errorf("--health-listen %q is not HOST:PORT or :PORT", e.HealthAddress)
	case (e.CertFile == "") != (e.KeyFile == ""):
		return errors.New("--tls-cert-file and --tls-key-file go together: pass both")
	case e.CertFile == "" && e.Certificate == nil && !e.OnLoopback():
		return fmt.Errorf("--listen %s would serve the network in plain HTTP: pass --tls-cert-file and --tls-key-file, or listen on 127.0.0.1", e.Address)
	}
	return nil
}

// OnLoopback reports whether only this machine, or this pod, can reach Address.
func (e Endpoints) OnLoopback() bool {
	host := e.Host()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Host is Address without its port.
func (e Endpoints) Host() string {
	host, _, _ := net.SplitHostPort(e.Address)
	return host
}

func isAddress(address string) bool {
	_, port, errSplit := net.SplitHostPort(address)
	_, errPort := strconv.ParseUint(port, 10, 16)
	return errSplit == nil && errPort == nil
}
