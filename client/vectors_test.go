package client

import (
	"bytes"
	"context"
	"encoding/hex"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// vector is a frame of docs/protocol.md, and its bytes.
type vector struct {
	fromClient bool
	frame      *musterv1.Frame
	bytes      []byte
}

func vectors(t *testing.T, block string) (found []vector) {
	doc, err := os.ReadFile("../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(doc), "```"+block+"\n")
	text, _, _ = strings.Cut(text, "```")
	for _, m := range regexp.MustCompile(`(?m)^([→←]) (.*)\n((?:  .*\n)+)`).FindAllStringSubmatch(text, -1) {
		frame, fault := link.JSON.Decode([]byte(m[2]))
		data, err := hex.DecodeString(strings.Join(strings.Fields(m[3]), ""))
		if fault != nil || err != nil {
			t.Fatalf("%s: %v, %v", m[2], fault, err)
		}
		found = append(found, vector{m[1] == "→", frame, data})
	}
	if len(found) == 0 {
		t.Fatalf("the document has no %s", block)
	}
	return found
}

func TestTheSDKHoldsTheDocumentedConversationByteForByte(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		servers := make(chan socket.Socket, 1)
		to := door{socket: func(context.Context) (socket.Socket, error) {
			near, far := net.Pipe()
			servers <- socket.Stream(far)
			return socket.Stream(near), nil
		}}
		ended := make(chan error, 1)
		go func() { ended <- converse(t.Context(), to) }()
		var server socket.Socket
		for _, v := range vectors(t, "frames") {
			if f, _ := link.Proto.Decode(v.bytes[link.HeaderSize:]); !proto.Equal(f, v.frame) {
				t.Fatalf("the bytes of %v are those of %v", v.frame, f)
			}
			if v.frame.GetHello() != nil {
				if server != nil {
					server.Close()
				}
				server = <-servers
			}
			if !v.fromClient {
				_ = server.Write(v.bytes)
			} else if got := nextButPings(t, server); !bytes.Equal(got, v.bytes[link.HeaderSize:]) {
				t.Fatalf("got % x, want %v", got, v.frame)
			}
		}
		if err := <-ended; musterv1.CodeOf(err) != musterv1.Code_CODE_FINISHED {
			t.Errorf("the link closed with %v", err)
		}
	})
}

func nextButPings(t *testing.T, s socket.Socket) []byte {
	for {
		data, err := s.Read(link.MaxClientFrame)
		if err != nil {
			t.Fatal(err)
		}
		if f, _ := link.Proto.Decode(data); f.GetPing() == nil {
			return data
		}
	}
}

// converse is the client's side: a request, and then it repeats each chunk, reliably and not.
func converse(ctx context.Context, to door) error {
	s, _ := to.socket(ctx)
	c, err := open(ctx, to, s, "p", nil)
	if err == nil {
		err = c.call(ctx, aim{}, &musterv1.GetProfile{}, nil, nil)
	}
	for err == nil {
		var chunk *musterv1.Chunk
		if chunk, err = c.nextChunk(ctx); err == nil {
			_ = c.sendChunk(ctx, int(chunk.GetChannel()), chunk.GetData(), true)
			_ = c.sendChunk(ctx, int(chunk.GetChannel()), chunk.GetData(), false)
		}
	}
	return err
}

func TestTheDocumentedDatagramsOpenAndAreWhatTheClientSeals(t *testing.T) {
	keys := &musterv1.DatagramKeys{Id: 0x0102030405060708, ClientKey: bytes.Repeat([]byte{0x11}, 32), ServerKey: bytes.Repeat([]byte{0x22}, 32)}
	client, server := link.NewClient(link.Proto), link.NewServer(link.Proto)
	near, _ := client.NewPath(keys)
	far, _ := server.NewPath(keys)
	var pong *musterv1.Pong
	for _, v := range vectors(t, "datagrams") {
		var (
			sealed []byte
			opened *musterv1.Frame
		)
		switch {
		case !v.fromClient:
			opened, sealed = client.Open(near, bytes.Clone(v.bytes)), v.bytes
			pong = opened.GetPong()
		case v.frame.GetPing() != nil:
			sealed, _ = client.Tend(near, 0)
		case v.frame.GetPong() != nil:
			sealed = client.Echo(near, pong, new(link.Clock), 0)
		default:
			sealed, _ = client.Seal(near, nil, int(v.frame.GetKey()), link.ChunkFrame(v.frame.GetChunk()))
		}
		if v.fromClient {
			opened = server.Open(far, bytes.Clone(v.bytes))
		}
		if !proto.Equal(opened, v.frame) || !bytes.Equal(sealed, v.bytes) {
			t.Errorf("%v opened as %v, and was sealed as % x", v.frame, opened, sealed)
		}
	}
}
