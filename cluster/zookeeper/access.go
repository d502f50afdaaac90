package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/go-zookeeper/zk"
)

// acl is what every node that we create gets.
func (s Settings) acl() []zk.ACL {
	if s.Username == "" {
		return zk.WorldACL(zk.PermAll)
	}
	return zk.DigestACL(zk.PermAll, s.Username, s.Password)
}

// signIn gives the credentials, which the library repeats on every later socket. ZooKeeper
// takes any password: a wrong one shows at the first node that it does not open.
func (c *connection) signIn(ctx context.Context) error {
	if c.settings.Username == "" {
		return nil
	}
	before := c.sockets.Load()
	_, err := call(ctx, c, func() (any, error) {
		return nil, c.zk.AddAuth("digest", []byte(c.settings.Username+":"+c.settings.Password))
	})
	// The library notes them only after the reply, which is too late for a socket made since.
	if err == nil && c.sockets.Load() != before {
		return c.unavailable(errors.New("the connection broke while signing in"))
	}
	return err
}

func (c *connection) denied(err error) error {
	if c.settings.Username == "" {
		return fmt.Errorf("ZooKeeper refuses access to %s; set zookeeper.username and zookeeper.password, or correct zookeeper.chroot: %w", c.root, err)
	}
	return fmt.Errorf("ZooKeeper refuses access to %s; correct zookeeper.username and zookeeper.password, or let that user create, read, write and delete there: %w", c.root, err)
}

// warnIfOpen tells of a tree that was made before there were credentials, which so guard nothing.
func (s *session) warnIfOpen(ctx context.Context, log *slog.Logger) {
	acl, _ := call(ctx, s.connection, func() (acl []zk.ACL, err error) { // the next request meets any trouble again
		acl, _, err = s.zk.GetACL(s.nodes)
		return acl, err
	})
	if slices.ContainsFunc(acl, func(a zk.ACL) bool { return a.Scheme == "world" && a.Perms&^zk.PermRead != 0 }) {
		log.Warn("anyone may change this cluster's tree in ZooKeeper, although zookeeper.username is set; close it with setAcl -R, or use a new zookeeper.chroot", "path", s.root)
	}
}
