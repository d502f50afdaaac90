package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/muster/muster/internal/config"
)

type vault struct {
	Store struct {
		Password  string            `yaml:"password"`
		Secrets   []string          `yaml:"other_secrets"`
		Passwords map[string]string `yaml:"passwords"`
		URL       string            `yaml:"url" secret:"true"`
		Tokens    bool              `yaml:"tokens"`
	} `yaml:"store"`
	Hooks map[string]struct {
		Token string `yaml:"token"`
	} `yaml:"hooks"`
}

func (v vault) Validate() error {
	if strings.HasPrefix(v.Store.URL, "bad") {
		return fmt.Errorf("cannot use %s", v.Store.URL)
	}
	return nil
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlySecretsHaveAFileKey(t *testing.T) {
	want := "store.password store.password_file store.other_secrets store.other_secrets_file store.passwords.NAME store.passwords_file " +
		"store.url store.url_file store.tokens hooks.NAME.token hooks.NAME.token_file"
	if got := strings.Join(config.Keys(vault{}), " "); got != want {
		t.Errorf("the keys are %s", got)
	}
}

func TestASecretFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const want = `é "a", #b`
	wide := "\xff\xfe"
	for _, r := range want + "\r\n" {
		wide += string([]byte{byte(r), 0})
	}
	for _, text := range []string{want, want + "\n", want + "\r\n", want + "\r", "\uFEFF" + want + " \r\n\r\n", "\n" + want, wide} {
		var v vault
		if err := config.Load(&v, config.Sources{Env: []string{"MUSTER_STORE_PASSWORD_FILE=" + fileWith(t, text)}}); err != nil || v.Store.Password != want {
			t.Errorf("%q gave %q, %v", text, v.Store.Password, err)
		}
	}
}

func TestListsAndMapsComeFromFilesALineEach(t *testing.T) {
	var v vault
	err := config.Load(&v, config.Sources{
		File: fileWith(t, "store:\n  other_secrets_file: "+fileWith(t, "a,1\r\n\r\n\uFEFF[b]\r\n")),
		Env:  []string{"MUSTER_STORE_PASSWORDS_FILE=" + fileWith(t, "ann:$2y:x\nbob: y\n")},
		Set:  []string{"hooks.a.b.token_file=" + fileWith(t, "t\n")},
	})
	if err != nil || !reflect.DeepEqual(v.Store.Secrets, []string{"a,1", "[b]"}) || v.Hooks["a.b"].Token != "t" ||
		!reflect.DeepEqual(v.Store.Passwords, map[string]string{"ann": "$2y:x", "bob": "y"}) {
		t.Errorf("got %+v, %v", v, err)
	}
	if err := config.Load(&v, config.Sources{Set: []string{"store.other_secrets_file=" + fileWith(t, "\n")}}); err != nil || len(v.Store.Secrets) != 0 {
		t.Errorf("an empty file gave %q, %v", v.Store.Secrets, err)
	}
}

func TestTheLaterSourceWinsBetweenASecretAndItsFile(t *testing.T) {
	filed, missing := fileWith(t, "filed"), filepath.Join(t.TempDir(), "missing")
	for _, c := range []struct{ yaml, env, set, want string }{
		{"password: typed", "PASSWORD_FILE=" + filed, "tokens=on", "filed"},
		{"password_file: " + missing, "PASSWORD=typed", "tokens=on", "typed"},
		{"password_file: " + missing, "TOKENS=on", "password_file=" + filed, "filed"},
		{"password: typed", "PASSWORD_FILE=" + missing, "password_file=", "typed"},
		{"password: ''\n  password_file: " + filed, "PASSWORD=", "tokens=on", "filed"},
	} {
		var v vault
		err := config.Load(&v, config.Sources{File: fileWith(t, "store:\n  "+c.yaml), Env: []string{"MUSTER_STORE_" + c.env}, Set: []string{"store." + c.set}})
		if err != nil || v.Store.Password != c.want {
			t.Errorf("%+v gave %q, %v", c, v.Store.Password, err)
		}
	}
}

func TestABadSecretFileIsNamedAndItsTextIsNot(t *testing.T) {
	const secret = "hunter2hunter2"
	dir := t.TempDir()
	for _, c := range []struct {
		set  []string
		want string
	}{
		{[]string{"store.password_file=" + filepath.Join(dir, "gone")}, "store.password_file: cannot read " + filepath.Join(dir, "gone")},
		{[]string{"store.password_file=" + dir}, "cannot read " + dir},
		{[]string{"store.password_file=" + secret}, "cannot read the file"},
		{[]string{"store.password_file=" + fileWith(t, " \n")}, "the file is empty"},
		{[]string{"store.password_file=" + fileWith(t, secret+"\n"+secret)}, "has 2 lines"},
		{[]string{"store.password_file=" + fileWith(t, secret+"\xff\x00")}, "not text"},
		{[]string{"store.password_file=" + fileWith(t, strings.Repeat(secret, 100_000))}, "larger than 1 MiB"},
		{[]string{"store.passwords_file=" + fileWith(t, secret)}, "entry 1 of the file is not NAME:VALUE"},
		{[]string{"store.url_file=" + fileWith(t, "bad"+secret)}, "cannot use (hidden)"},
		{[]string{"store.password=" + secret, "store.password_file=" + fileWith(t, secret)}, "store.password is set too"},
		{[]string{"store.pasword_file=x"}, "the nearest known one is store.password_file"},
	} {
		if err := config.Load(new(vault), config.Sources{Set: c.set}); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
