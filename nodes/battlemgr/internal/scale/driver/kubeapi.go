package driver

import (
	"bytes"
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
	"regexp"
	"strings"
	"time"
)

const (
	accountFolder = "/var/run/secrets/kubernetes.io/serviceaccount/"
	maxAnswer     = 64 << 20
	podsAtOnce    = "500"
)

// The kinds of workload.
const (
	Deployment  = "Deployment"
	StatefulSet = "StatefulSet"
)

// KubernetesSettings is a pool's `kubernetes` key.
type KubernetesSettings struct {
	// Kind is `Deployment` or `StatefulSet`.
	Kind string `yaml:"kind"`
	// Name is the workload whose pods are the pool's workers.
	Name string `yaml:"name"`
	// Namespace is the workload's. Empty is that of the BattleMgr's pod.
	Namespace string `yaml:"namespace"`
	// Server is the API server's https URL. Empty is the one that Kubernetes gives the pod.
	Server string `yaml:"server"`
	// CAFile is the certificates to trust there. Empty is the service account's.
	CAFile string `yaml:"ca_file"`
	// TokenFile is read for each request. Empty is the service account's.
	TokenFile string `yaml:"token_file"`
}

var objectName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)

// Check names the first setting that cannot work.
func (s KubernetesSettings) Check() error {
	switch server, err := url.Parse(s.Server); {
	case s.Kind != Deployment && s.Kind != StatefulSet:
		return errors.New("kubernetes.kind is Deployment or StatefulSet")
	case !objectName.MatchString(s.Name):
		return fmt.Errorf("kubernetes.name must name the workers' %s, in lower-case letters, digits, dots and -", s.Kind)
	case s.Namespace != "" && !objectName.MatchString(s.Namespace):
		return errors.New("kubernetes.namespace is lower-case letters, digits and -")
	case s.Server != "" && (err != nil || server.Scheme != "https" || server.Hostname() == "" || server.User != nil || server.RawQuery != ""):
		return errors.New("kubernetes.server must look like https://HOST:PORT")
	}
	return nil
}

// kubeAPI is the few calls that scaling needs of the Kubernetes API.
type kubeAPI struct {
	client                     *http.Client
	server, tokenFile          string
	scalePath, podsPath, title string
}

// dialKube has no address of its own to fall back on, and contacts nothing.
func dialKube(s KubernetesSettings, getenv func(string) string) (*kubeAPI, error) {
	if host, port := getenv("KUBERNETES_SERVICE_HOST"), getenv("KUBERNETES_SERVICE_PORT"); s.Server == "" && host != "" && port != "" {
		s.Server = "https://" + net.JoinHostPort(host, port)
	} else if s.Server == "" {
		return nil, errors.New("this is no pod, so set kubernetes.server, namespace, ca_file and token_file")
	}
	read := func(key, path string) ([]byte, error) {
		data, err := os.ReadFile(path)
		if err != nil {
			err = fmt.Errorf("%w; mount the service account's token in the pod, or set kubernetes.%s", err, key)
		}
		return data, err
	}
	if s.Namespace == "" {
		own, err := read("namespace", accountFolder+"namespace")
		if err != nil {
			return nil, err
		}
		s.Namespace = strings.TrimSpace(string(own))
	}
	s.TokenFile = cmp.Or(s.TokenFile, accountFolder+"token")
	if _, err := read("token_file", s.TokenFile); err != nil {
		return nil, err
	}
	certificates, err := read("ca_file", cmp.Or(s.CAFile, accountFolder+"ca.crt"))
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	if !trusted.AppendCertsFromPEM(certificates) {
		return nil, errors.New("kubernetes.ca_file holds no certificate in PEM")
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, IdleConnTimeout: time.Minute}
	return &kubeAPI{
		client: &http.Client{Transport: transport, CheckRedirect: stayPut}, server: strings.TrimSuffix(s.Server, "/"), tokenFile: s.TokenFile,
		scalePath: fmt.Sprintf("/apis/apps/v1/namespaces/%s/%ss/%s/scale", s.Namespace, strings.ToLower(s.Kind), s.Name),
		podsPath:  fmt.Sprintf("/api/v1/namespaces/%s/pods", s.Namespace),
		title:     fmt.Sprintf("%s %s/%s", s.Kind, s.Namespace, s.Name),
	}, nil
}

// errChanged means that an object is no longer as it was read.
var errChanged = errors.New("it has changed meanwhile")

func (k *kubeAPI) call(ctx context.Context, method, path string, send, answer any) error {
	token, err := os.ReadFile(k.tokenFile) // the kubelet replaces it before it expires
	if err != nil {
		return err
	}
	var body []byte
	if send != nil {
		body, _ = json.Marshal(send) // only our own plain values are sent
	}
	request, err := http.NewRequestWithContext(ctx, method, k.server+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	request.Header.Set("Accept", "application/json")
	if request.Header.Set("Content-Type", "application/json"); method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := k.client.Do(request)
	if err != nil {
		return fmt.Errorf("the API server does not answer: %w", withoutURL(err))
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	switch code := response.StatusCode; {
	case code == http.StatusConflict || code == http.StatusNotFound && method == http.MethodPatch:
		return errChanged
	case code/100 != 2:
		var status struct{ Message string }
		_ = decoder.Decode(&status) // a proxy's page has none
		return fmt.Errorf("the API server answered %d: %s", code, excerpt(cmp.Or(status.Message, http.StatusText(code)), 400))
	}
	if err := decoder.Decode(answer); err != nil {
		return fmt.Errorf("cannot read the API server's answer: %w", err)
	}
	return nil
}

// scale is autoscaling/v1's Scale.
type scale struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name            string `json:"name"`
		Namespace       string `json:"namespace"`
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Spec struct {
		Replicas int `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Selector string `json:"selector"`
	} `json:"status"`
}

func (k *kubeAPI) scale(ctx context.Context) (s scale, err error) {
	if err = k.call(ctx, http.MethodGet, k.scalePath, nil, &s); err == nil && (s.Status.Selector == "" || s.Metadata.ResourceVersion == "") {
		err = errors.New("the answer is no Scale with a selector")
	}
	return s, k.failed("read the scale", err)
}

// resize fails with errChanged unless the workload is still as in s.
func (k *kubeAPI) resize(ctx context.Context, s scale, replicas int) error {
	s.Spec.Replicas = replicas
	return k.failed("set the scale", k.call(ctx, http.MethodPut, k.scalePath, s, new(scale)))
}

type pod struct {
	Metadata struct {
		Name                string
		DeletionTimestamp   string
		Labels, Annotations map[string]string
	}
	Status struct {
		Phase      string
		Conditions []condition
	}
}

type condition struct{ Type, Status string }

// pods lists those that count toward the replicas: neither ended nor being deleted.
func (k *kubeAPI) pods(ctx context.Context, selector string) (live []pod, _ error) {
	query := url.Values{"labelSelector": {selector}, "limit": {podsAtOnce}}
	for {
		var page struct {
			Metadata struct{ Continue string }
			Items    []pod
		}
		if err := k.call(ctx, http.MethodGet, k.podsPath+"?"+query.Encode(), nil, &page); err != nil {
			return nil, k.failed("list the pods", err)
		}
		for _, p := range page.Items {
			if p.Metadata.DeletionTimestamp == "" && p.Status.Phase != "Succeeded" && p.Status.Phase != "Failed" {
				live = append(live, p)
			}
		}
		if page.Metadata.Continue == "" {
			return live, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

// annotate removes the annotation if value is nil.
func (k *kubeAPI) annotate(ctx context.Context, name, key string, value any) error {
	patch := map[string]any{"metadata": map[string]any{"annotations": map[string]any{key: value}}}
	return k.failed("annotate a pod", k.call(ctx, http.MethodPatch, k.podsPath+"/"+url.PathEscape(name), patch, new(pod)))
}

func (k *kubeAPI) failed(doing string, err error) error {
	if err != nil {
		return fmt.Errorf("%s of %s: %w", doing, k.title, err)
	}
	return nil
}
