package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/pass"
)

const defaultData = ".muster"

// dataDir is the folder of `muster dev`: its databases, its secret, and while it
// runs, a note by which the other commands find it.
type dataDir string

func (d dataDir) note() string { return filepath.Join(string(d), "running.json") }

// claim makes the folder ready, and returns its secret. It refuses one that is in use.
func (d dataDir) claim(ctx context.Context) (secret string, err error) {
	if d.inUse(ctx) {
		return "", fmt.Errorf("`muster dev` is running in %s already; stop it, or give this one its own --data DIR and ports", d)
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return "", fmt.Errorf("cannot make the data folder; choose another with --data DIR: %w", err)
	}
	path := filepath.Join(string(d), "secret")
	text, err := os.ReadFile(path)
	if secret = strings.TrimSpace(string(text)); secret == "" && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		secret = pass.NewSecret()
		err = os.WriteFile(path, []byte(secret+"\n"), 0o600)
	}
	return secret, err
}

func (d dataDir) inUse(ctx context.Context) bool {
	admin, err := d.find()
	if err == nil {
		_, err = admin.status(ctx)
	}
	return err == nil
}

func (d dataDir) announce(admin adminAccess) error {
	text, err := json.Marshal(admin)
	if err != nil {
		return err
	}
	return os.WriteFile(d.note(), text, 0o600)
}

// retract may fail harmlessly: a note that stays leads to a port that does not answer.
func (d dataDir) retract() { _ = os.Remove(d.note()) }

func (d dataDir) find() (admin adminAccess, err error) {
	text, err := os.ReadFile(d.note())
	if errors.Is(err, fs.ErrNotExist) {
		return admin, fmt.Errorf("no `muster dev` is running in %s; start it, or name a cluster with --data DIR or --config FILE", d)
	} else if err != nil {
		return admin, err
	}
	if err := json.Unmarshal(text, &admin); err != nil {
		return admin, fmt.Errorf("%s is damaged; restart `muster dev`: %w", d.note(), err)
	}
	return admin, nil
}
