package zookeeper_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/testenv"
)

func TestMain(m *testing.M) {
	// The library's Close may wait a second for a server that is not there.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/go-zookeeper/zk.(*Conn).Close"))
}

var self = cluster.Entry{ID: "a", Role: cluster.Login}

func TestBadSettingsFailAJoinAtOnceAndNameTheirKey(t *testing.T) {
	server := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	for _, c := range []struct {
		servers      []string
		timeout      time.Duration
		cluster, key string
	}{
		{nil, 0, "test", "zookeeper.servers"},
		{[]string{server + "," + server}, 0, "test", "zookeeper.servers"},
		{[]string{"127.0.0.1:port"}, 0, "test", "zookeeper.servers"},
		{[]string{server}, 4, "test", "zookeeper.session_timeout"},
		{[]string{server}, 0, "a/b", "cluster.name"},
		{[]string{server}, 0, "..", "cluster.name"},
	} {
		r := zookeeper.New(zookeeper.Settings{Servers: c.servers, SessionTimeout: c.timeout}, c.cluster, nil)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		_, err := cluster.Join(ctx, r, self, cluster.Options{})
		cancel()
		if err == nil || errors.Is(err, cluster.ErrUnavailable) || !strings.Contains(err.Error(), c.key) {
			t.Errorf("with %+v, Join returned %v", c, err)
		}
	}
}

func TestFailedJoinSaysWhatIsWrongWithEachServer(t *testing.T) {
	closed := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))
	web, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer web.Close()

	// By its second visit to one server, the client has tried both.
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for range 2 {
			conn, err := web.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
		}
	}()

	r := zookeeper.New(zookeeper.Settings{Servers: []string{closed, web.Addr().String()}}, "test", nil)
	_, err = cluster.Join(ctx, r, self, cluster.Options{})
	if !errors.Is(err, cluster.ErrUnavailable) {
		t.Fatalf("Join returned %v", err)
	}
	for _, want := range []string{closed + " (connect", web.Addr().String() + " (what answers there is not ZooKeeper)", "zookeeper.servers"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
}
