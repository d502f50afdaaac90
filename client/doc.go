// Package client is the Go SDK. It needs only Login's address, and follows the
// hops to the Lobby and to battles by itself.
//
//	s, err := client.Login(ctx, "127.0.0.1:7100", client.Guest(deviceID, "Ada"))
//	b, err := s.Play(ctx, "duel")
//	for {
//		update, err := b.Next(ctx) // io.EOF once b.Result() is there
//		...
//	}
//
// An address is HOST:PORT for TCP, tls://HOST:PORT for TLS, or a ws:// or wss:// URL for
// WebSocket. Later hops use the same carrier; beside TCP and TLS, a battle uses UDP.
//
// When a socket breaks, the link dials again by itself, and nothing reliable is lost or
// doubled. It closes only if that fails for the server's grace period, or is refused.
//
// Every method is safe for concurrent use. Every error but io.EOF has a
// *musterv1.Error in its chain, so musterv1.CodeOf names it; when a context ends,
// its error is in the chain too. A link that closes stays closed: log in again.
// A battle keeps the updates that Next has yet to take, and closes with
// CODE_TOO_SLOW past 8,192 of them or 16 MiB.
package client
