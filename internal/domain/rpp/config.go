// Package rpp defines the ConfigMap by which precast-shim finds Deckhouse's
// registry-packages-proxy, for the side that writes it and the side that reads it.
package rpp

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// The names that clients and the proxy have built in.
const (
	Namespace     = "d8-cloud-instance-manager"
	ConfigMapName = "registry-packages-proxy-config"
	// ProxyName names the proxy's Deployment and Ingress, and is its pods' app label.
	ProxyName = "registry-packages-proxy"
	// RoleName is the ClusterRole that allows downloads of the CLI and its plugins.
	RoleName = "d8:registry-packages-proxy:cli-download"
	// DiscoveryRoleName is the Role that lets clients find the proxy, where the ClusterRole is Deckhouse's own.
	DiscoveryRoleName = "precast:registry-packages-proxy:discovery"
	DefaultPort       = 4219
)

// The keys of the ConfigMap.
const (
	KeyEndpoints      = "endpoints"
	KeyCA             = "ca.crt"
	KeyPublicEndpoint = "publicEndpoint"
)

// Labels returns the labels of the ConfigMap and the role. Clients ignore them.
// Deckhouse's own copies also have heritage=deckhouse, which it lets nobody else write.
func Labels() map[string]string {
	return map[string]string{"module": ProxyName, "app": ProxyName}
}

// Config is the content of the ConfigMap.
type Config struct {
	// Endpoints holds HOST:PORT, in the order in which clients try them.
	Endpoints []string
	// CA holds the PEM certificates to trust at Endpoints, if any.
	CA string
	// PublicEndpoint is the URL to try after Endpoints, if any.
	PublicEndpoint string
}

// Endpoints joins each address to the port, IPv6 in brackets, sorted as text and without repeats.
func Endpoints(addresses []netip.Addr, port uint16) []string {
	endpoints := make([]string, len(addresses))
	for i, address := range addresses {
		endpoints[i] = netip.AddrPortFrom(address.Unmap(), port).String()
	}
	slices.Sort(endpoints)
	return slices.Compact(endpoints)
}

// Encode returns the ConfigMap's data. Only the endpoints are written when empty.
func (c Config) Encode() map[string]string {
	endpoints, _ := json.Marshal(append([]string{}, c.Endpoints...)) // Strings always marshal; nil would give null.
	data := map[string]string{KeyEndpoints: string(endpoints)}
	if ca := strings.TrimSpace(c.CA); ca != "" {
		data[KeyCA] = ca + "\n"
	}
	if c.PublicEndpoint != "" {
		data[KeyPublicEndpoint] = c.PublicEndpoint
	}
	return data
}

// Parse reads the ConfigMap's data. Only malformed endpoints are an error: a bad CA
// or public endpoint rules out just the candidates that use it, which is for the caller to do.
func Parse(data map[string]string) (Config, error) {
	config := Config{CA: data[KeyCA], PublicEndpoint: data[KeyPublicEndpoint]}
	text := strings.TrimSpace(data[KeyEndpoints])
	if text == "" {
		return config, nil
	}
	if err := json.Unmarshal([]byte(text), &config.Endpoints); err != nil {
		return Config{}, fmt.Errorf(`key %s of ConfigMap %s must be a JSON array of strings, such as ["192.0.2.10:%d"]: %w`,
			KeyEndpoints, ConfigMapName, DefaultPort, err)
	}
	config.Endpoints = slices.DeleteFunc(config.Endpoints, func(endpoint string) bool { return endpoint == "" })
	return config, nil
}
