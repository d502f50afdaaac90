package front

import (
	"bytes"
	"crypto/tls"
	"log/slog"
	"os"
	"sync"
	"time"
)

// reloadEvery is the least time between two looks at the files.
const reloadEvery = time.Second

// certificate follows a pair of files. While they are unusable, as between the
// writing of one and of the other, the last good pair is served.
type certificate struct {
	files TLSSettings
	log   *slog.Logger

	mu        sync.Mutex // guards the rest
	current   *tls.Certificate
	cert, key []byte // what current was made from
	looked    time.Time
	failing   bool
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.looked) >= reloadEvery {
		err := c.load()
		if err != nil && !c.failing {
			c.log.Warn("the certificate files are unusable; serving the last good ones", "error", err)
		}
		c.failing = err != nil
	}
	return c.current, nil
}

func (c *certificate) load() error {
	c.looked = time.Now()
	cert, err := os.ReadFile(c.files.CertFile)
	if err != nil {
		return err
	}
	key, err := os.ReadFile(c.files.KeyFile)
	if err != nil {
		return err
	}
	if c.current != nil && bytes.Equal(cert, c.cert) && bytes.Equal(key, c.key) {
		return nil
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return err
	}
	c.current, c.cert, c.key = &pair, cert, key
	c.log.Info("loaded the certificate", "file", c.files.CertFile, "expires", pair.Leaf.NotAfter)
	return nil
}
