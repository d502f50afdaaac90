//go:build real

package console

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

var wildcard = regexp.MustCompile(`\{[^}]*\}`)

// api calls the admin port, and holds every answer against the document that the port serves.
type api struct {
	t          *testing.T
	url, token string
	// operations are by pattern, such as "GET /v1/tasks/{id}". untried are those that have yet to succeed.
	operations map[string]*openapi3.Operation
	untried    map[string]bool
}

func tokenOf(t *testing.T, c *rig.Cluster) string {
	return strings.TrimSpace(c.Command([]string{"token"}).Start(t).Succeed(rig.Patience))
}

func newAPI(t *testing.T, url, token string) *api {
	a := &api{t: t, url: url, token: token, operations: map[string]*openapi3.Operation{}, untried: map[string]bool{}}
	_, _, source := a.send("GET", "/v1/openapi.json", "", "Authorization", "Bearer "+token)
	document, err := openapi3.NewLoader().LoadFromData(source)
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatalf("the OpenAPI document: %v", err)
	}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			a.operations[method+" "+path], a.untried[method+" "+path] = operation, true
		}
	}
	for _, schema := range document.Components.Schemas {
		forbidUnlisted(schema, map[*openapi3.Schema]bool{})
	}
	return a
}

// forbidUnlisted makes a field that the document lacks a fault. The document itself leaves room for later builds.
func forbidUnlisted(ref *openapi3.SchemaRef, seen map[*openapi3.Schema]bool) {
	if ref == nil || seen[ref.Value] {
		return
	}
	s := ref.Value
	if seen[s] = true; len(s.Properties) > 0 {
		s.AdditionalProperties.Has = new(false)
	}
	for _, below := range slices.AppendSeq([]*openapi3.SchemaRef{s.Items, s.AdditionalProperties.Schema}, maps.Values(s.Properties)) {
		forbidUnlisted(below, seen)
	}
}

// send takes the header's names and values in turn.
func (a *api) send(method, path, body string, header ...string) (int, http.Header, []byte) {
	a.t.Helper()
	request := must(http.NewRequestWithContext(a.t.Context(), method, a.url+path, strings.NewReader(body)))(a.t)
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: rig.Patience}).RoundTrip(request)
	if err != nil {
		a.t.Fatalf("%s %s: %v", method, path, err)
	}
	defer response.Body.Close()
	return response.StatusCode, response.Header, must(io.ReadAll(response.Body))(a.t)
}

// call takes a pattern, which may end in a query, and values for its wildcards and then for the body.
func (a *api) call(route string, values ...string) (status int, answer value) {
	a.t.Helper()
	pattern, _, _ := strings.Cut(route, "?")
	operation := a.operations[pattern]
	if operation == nil {
		a.t.Fatalf("the document lacks %s", pattern)
	}
	method, path, _ := strings.Cut(wildcard.ReplaceAllStringFunc(route, func(string) (next string) {
		next, values = values[0], values[1:]
		return next
	}), " ")
	status, header, body := a.send(method, path, strings.Join(values, ""), "Authorization", "Bearer "+a.token)
	described := operation.Responses.Status(status)
	if status < 300 {
		delete(a.untried, pattern)
	} else if described == nil {
		described = operation.Responses.Default()
	}
	if described == nil {
		a.t.Fatalf("%s answered %d, which the document lacks", route, status)
	}
	if len(described.Value.Content) == 0 && len(body) == 0 {
		return status, value{}
	}
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	content := described.Value.Content[mediaType]
	if answer.v = string(body); content == nil || mediaType == "application/json" && json.Unmarshal(body, &answer.v) != nil {
		a.t.Fatalf("%s answered %d with %s, which the document lacks: %.300s", route, status, mediaType, body)
	}
	forbidUnlisted(content.Schema, map[*openapi3.Schema]bool{})
	if err := content.Schema.Value.VisitJSON(answer.v); err != nil {
		a.t.Fatalf("%s answered %d against its schema: %.1500v", route, status, err)
	}
	return status, answer
}

// until repeats a call until it succeeds with an answer that has want at this path. A nil want is any value.
func (a *api) until(path string, want any, route string, values ...string) (answer value) {
	a.t.Helper()
	testenv.Eventually(a.t, rig.Patience, func() error {
		var status int
		status, answer = a.call(route, values...)
		if got := answer.at(path); status >= 300 || got == nil || want != nil && fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("%s answered %d with %v at %q, want %v: %.1500v", route, status, got, path, want, answer.v)
		}
		return nil
	})
	return answer
}

func (a *api) want(status int, route string, values ...string) value {
	a.t.Helper()
	got, answer := a.call(route, values...)
	if got != status {
		a.t.Fatalf("%s answered %d, want %d: %v", route, got, status, answer.v)
	}
	return answer
}

// value is decoded JSON.
type value struct{ v any }

// at follows a path such as "nodes/0/id". A step of "#" gives a list's length.
func (v value) at(path string) any {
	here := v.v
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		fields, _ := here.(map[string]any)
		if list, ok := here.([]any); ok {
			fields = map[string]any{"#": len(list)}
			for i, item := range list {
				fields[fmt.Sprint(i)] = item
			}
		}
		here = fields[step]
	}
	return here
}

func (v value) text(path string) string { return fmt.Sprint(v.at(path)) }

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}
