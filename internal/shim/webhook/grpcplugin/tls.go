package grpcplugin

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"precast.dev/precast/schemas"
)

func transportSecurity(entry schemas.AdmissionPlugin) (credentials.TransportCredentials, error) {
	caFile, certFile, keyFile := entry.GRPCServerCACertFile, entry.GRPCClientCertFile, entry.GRPCClientKeyFile
	switch {
	case (certFile == "") != (keyFile == ""):
		return nil, errors.New("grpcClientCertFile and grpcClientKeyFile go together: set both or neither")
	case caFile == "" && certFile != "":
		return nil, errors.New("a client certificate needs TLS: set grpcServerCaCertFile")
	case caFile == "":
		return insecure.NewCredentials(), nil
	}
	authorities, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("grpcServerCaCertFile: %w", err)
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !config.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("grpcServerCaCertFile: %s holds no PEM certificate", caFile)
	}
	if certFile != "" {
		// Each handshake reads the files, so a renewed certificate is used.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(certFile, keyFile)
			return &pair, err
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			return nil, fmt.Errorf("grpcClientCertFile and grpcClientKeyFile: %w", err)
		}
	}
	return credentials.NewTLS(config), nil
}
