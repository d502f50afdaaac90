package admin

import (
	"context"
	"encoding/json"
	"net/http"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/node"
)

// Routes are handlers by their http.ServeMux pattern, such as "GET /v1/nodes". Each lies
// under /v1/, is reached only with the token, and must be described in openapi.yaml.
type Routes map[string]http.HandlerFunc

// JSON makes a handler of answer, whose context sends as n and has a deadline. An error's
// code decides the status. A protobuf message is written with its fields' own names.
func JSON(n *node.Node, answer func(context.Context, *http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(n.Actors.Context(r.Context()), askTimeout)
		defer cancel()
		body, err := answer(ctx, r)
		if m, ok := body.(proto.Message); ok || err != nil {
			operator{n}.answer(w, http.StatusOK, m, err)
			return
		}
		writeJSON(w, body)
	}
}

// join serves the routes of every table, and the list of them. It panics if two share a pattern.
func join(tables ...Routes) *node.Mux {
	api := new(node.Mux)
	for _, table := range tables {
		for pattern, handler := range table {
			api.Handle(pattern, handler)
		}
	}
	api.HandleFunc("GET /v1/routes", api.List)
	return api
}

func writeJSON(w http.ResponseWriter, answer any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // it fails only if the caller has gone
}
