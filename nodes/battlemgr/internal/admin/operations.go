package admin

import (
	"net/http"

	"github.com/muster/muster/internal/node"
)

// operations returns the routes by which operators act on players, by pattern.
func operations(*node.Node) map[string]http.HandlerFunc { return map[string]http.HandlerFunc{} }
