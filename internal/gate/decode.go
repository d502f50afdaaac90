package gate

import "runtime"

// Decoded, a list of empty messages takes a hundred times its size. So input above smallInput
// is decoded in turns, and many sockets at once cost no more memory than a few.
const smallInput = 2 << 10

var decoding = make(chan struct{}, runtime.GOMAXPROCS(0))

// inTurn runs decode, which must not wait, for input of this size.
func inTurn(size int, decode func()) {
	if size > smallInput {
		decoding <- struct{}{}
		defer func() { <-decoding }()
	}
	decode()
}
