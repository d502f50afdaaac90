// Package accounts tests signing in and zones through both SDKs, in `muster dev` and
// across real processes. Its test binary is also the game that those run.
package accounts
