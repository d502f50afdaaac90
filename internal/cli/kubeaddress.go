package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func kubeAddressCommand() *cobra.Command {
	var from, account, output string
	c := &cobra.Command{
		Use:   "kube-address NODE",
		Short: "Print the public address of a Kubernetes node, from inside a pod",
		Long: "A pod is told its node's name and private address, but not the public one. This asks the API server,\n" +
			"and needs `get` on nodes. Run it as an init container, and give the file to node.public_host_file.",
		Example: "  muster kube-address $(NODE_NAME) --output /run/muster/public_host",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			n, err := getKubeNode(c.Context(), account, args[0])
			if err != nil {
				return fmt.Errorf("cannot read node %q: %w", args[0], err)
			}
			address, err := n.address(from)
			if err != nil {
				return fmt.Errorf("node %q %w", args[0], err)
			}
			if output != "" {
				if err := os.WriteFile(output, []byte(address+"\n"), 0o644); err != nil {
					return err
				}
			}
			_, err = fmt.Fprintln(c.OutOrStdout(), address)
			return err
		},
	}
	c.Flags().StringVar(&from, "from", "ExternalIP", "a type of address, such as ExternalDNS or InternalIP, or the `KEY` of an annotation or a label")
	c.Flags().StringVar(&output, "output", "", "also write it to this `FILE`")
	c.Flags().StringVar(&account, "account", "/var/run/secrets/kubernetes.io/serviceaccount", "the `DIR` that holds token and ca.crt")
	return c
}

type kubeNode struct {
	Metadata struct{ Annotations, Labels map[string]string }
	Status   struct {
		Addresses []struct{ Type, Address string }
	}
}

// address returns the first address of a type, or else an annotation or a label.
func (n kubeNode) address(from string) (string, error) {
	var types []string
	for _, a := range n.Status.Addresses {
		if a.Type == from && a.Address != "" {
			return a.Address, nil
		}
		types = append(types, a.Type)
	}
	if address := cmp.Or(n.Metadata.Annotations[from], n.Metadata.Labels[from]); address != "" {
		return address, nil
	}
	return "", fmt.Errorf("has no address, annotation or label %q; its addresses are of the types [%s]. "+
		"Run this pod on a node that clients can reach, or choose another with --from", from, strings.Join(types, ", "))
}

func getKubeNode(ctx context.Context, account, name string) (n kubeNode, err error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return n, errors.New("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set, so this is not a pod")
	}
	token, tokenErr := os.ReadFile(filepath.Join(account, "token"))
	authority, authorityErr := os.ReadFile(filepath.Join(account, "ca.crt"))
	if err := cmp.Or(tokenErr, authorityErr); err != nil {
		return n, fmt.Errorf("the service account is not mounted: %w", err)
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority) // if it holds none, the handshake says so

	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+net.JoinHostPort(host, port)+"/api/v1/nodes/"+url.PathEscape(name), http.NoBody)
	if err != nil {
		return n, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	response, err := (&http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: trusted}}).RoundTrip(request)
	if err != nil {
		return n, err
	}
	defer func() { _ = response.Body.Close() }()
	body := json.NewDecoder(io.LimitReader(response.Body, 4<<20))
	if response.StatusCode != http.StatusOK {
		var refusal struct{ Message string }
		_ = body.Decode(&refusal) // the status says enough without it
		return n, fmt.Errorf("the API server answered %s: %s", response.Status, refusal.Message)
	}
	err = body.Decode(&n)
	return n, err
}
