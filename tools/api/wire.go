package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// bufFoundBreaks is its exit code for findings, as against a failure to look.
const bufFoundBreaks = 100

// buildWire covers what clients speak, what nodes speak during an upgrade, and what is stored.
func buildWire() ([]byte, error) {
	return output("buf", "build", "proto", "--exclude-source-info", "--output", "-#format=binpb")
}

func compareWire(record, now []byte) (breaks, additions []string, err error) {
	if bytes.Equal(record, now) {
		return nil, nil, nil
	}
	dir, err := os.MkdirTemp("", "muster-api-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	before, after := filepath.Join(dir, "record.binpb"), filepath.Join(dir, "now.binpb")
	if err := errors.Join(os.WriteFile(before, record, 0o600), os.WriteFile(after, now, 0o600)); err != nil {
		return nil, nil, err
	}
	found, err := output("buf", "breaking", after, "--against", before, "--config", `{"version":"v2","breaking":{"use":["FILE"]}}`)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == bufFoundBreaks {
		return strings.Split(strings.TrimSpace(string(found)), "\n"), nil, nil
	}
	return nil, []string{"a change in proto/"}, err
}

func output(program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	return cmd.Output()
}
