package node

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"google.golang.org/protobuf/encoding/protojson"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const maxAnswer = 32 << 20

// Ask calls a route of a node's ops port with the admin token, and decodes its JSON. The
// node's refusal comes back as a *musterv1.Error.
func Ask(ctx context.Context, method, opsAddr, path, token string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+opsAddr+path, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request) // past any proxy
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	switch refusal := new(musterv1.Error); {
	case err != nil:
		return err
	case response.StatusCode == http.StatusOK:
		return json.Unmarshal(body, answer)
	case protojson.Unmarshal(body, refusal) == nil && refusal.GetMessage() != "":
		return refusal
	case response.StatusCode == http.StatusNotFound:
		return musterv1.Errorf(musterv1.Code_CODE_VERSION_MISMATCH, "%s has no such route; it runs an older version, or is no node", opsAddr)
	}
	return fmt.Errorf("%s answered %s", opsAddr, response.Status)
}
