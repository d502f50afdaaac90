package driver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

// WebhookSettings is a pool's `webhook` key.
type WebhookSettings struct {
	// URL is where each order is posted.
	URL string `yaml:"url" secret:"true"`
	// Token is sent as a bearer token, unless it is empty.
	Token string `yaml:"token"`
}

// Check names the first setting that cannot work.
func (s WebhookSettings) Check() error {
	if u, err := url.Parse(s.URL); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("webhook.url must look like https://HOST/PATH")
	}
	if strings.ContainsFunc(s.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("webhook.token is ASCII, with no space or line break")
	}
	return nil
}

// Webhook posts orders to a program of the operator's.
type Webhook struct {
	settings            WebhookSettings
	cluster, zone, pool string
	client              *http.Client
}

// NewWebhook takes settings that have been checked.
func NewWebhook(s WebhookSettings, cluster, zone, pool string) *Webhook {
	return &Webhook{s, cluster, zone, pool, &http.Client{CheckRedirect: stayPut}}
}

// stayPut keeps a request, and its token, from going anywhere but where it was sent.
func stayPut(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

type hookOrder struct {
	Cluster string       `json:"cluster"`
	Zone    string       `json:"zone"`
	Pool    string       `json:"pool"`
	Wanted  int          `json:"wanted"`
	Size    int          `json:"size"`
	Keep    []hookWorker `json:"keep"`
	Remove  []hookWorker `json:"remove"`
}

type hookWorker struct {
	ID      string `json:"id"`
	Machine string `json:"machine"`
}

// Apply implements Driver. The receiver may switch a machine off at once, so a worker is
// named for removal only when every worker of its machine is drained. And it is drained
// only while the receiver answers, so a dead one costs no capacity.
func (h *Webhook) Apply(ctx context.Context, o Order) (Outcome, error) {
	var outcome Outcome
	inUse, undrained := map[string]bool{}, map[string]bool{}
	for _, w := range o.Workers {
		shared := o.Shared[w.Machine]
		inUse[w.Machine] = shared || inUse[w.Machine] || !w.Removable()
		undrained[w.Machine] = shared || undrained[w.Machine] || !o.Drained[w.ID]
		if shared && w.Removable() {
			outcome.Note = fmt.Sprintf("worker %s stays, since another pool has a worker on %s", w.ID, w.Machine)
		}
	}
	body := hookOrder{Cluster: h.cluster, Zone: h.zone, Pool: h.pool, Wanted: o.Wanted, Keep: []hookWorker{}, Remove: []hookWorker{}}
	for _, w := range o.Workers {
		if !undrained[w.Machine] {
			body.Remove = append(body.Remove, hookWorker{w.ID, w.Machine})
			continue
		}
		if body.Keep = append(body.Keep, hookWorker{w.ID, w.Machine}); !inUse[w.Machine] {
			outcome.Drain = append(outcome.Drain, w.ID)
		}
	}
	body.Size = min(o.Wanted+len(body.Keep)-policy.Serving(o.Workers), o.Max)
	if err := h.post(ctx, body); err != nil {
		return Outcome{}, err
	}
	outcome.Again = len(outcome.Drain) > 0
	return outcome, nil
}

func (h *Webhook) post(ctx context.Context, order hookOrder) error {
	body, _ := json.Marshal(order) // none of its fields can fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.settings.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("webhook.url is not a URL")
	}
	request.Header.Set("Content-Type", "application/json")
	if h.settings.Token != "" {
		request.Header.Set("Authorization", "Bearer "+h.settings.Token)
	}
	response, err := h.client.Do(request)
	if err != nil {
		return fmt.Errorf("the webhook does not answer: %w", withoutURL(err))
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is what counts
	if response.StatusCode/100 == 2 {
		return nil
	}
	// Error pages like to repeat the request, of which any part may be a key.
	text := string(answer)
	password, _ := request.URL.User.Password()
	for _, secret := range []string{h.settings.Token, password, request.URL.RawQuery, request.URL.EscapedPath()} {
		if len(secret) >= 8 {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	return fmt.Errorf("the webhook answered %d: %s", response.StatusCode, excerpt(text, 200))
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
