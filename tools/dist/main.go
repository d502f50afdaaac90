// Dist builds a release: an archive of the muster command for each platform, the TypeScript
// SDK as an npm package, and SHA256SUMS. Run it at the root, as `make dist` does.
package main

import (
	"cmp"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

func main() {
	out := flag.String("out", "dist", "the `folder` to write to")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64", "a `list` of OS/ARCH")
	flag.Parse()
	if err := release(*out, strings.Split(*platforms, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

// release writes to out only once all is built.
func release(out string, platforms []string) error {
	scratch, err := os.MkdirTemp("", "muster-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var (
		made    []string
		version string
	)
	for _, platform := range platforms {
		system, arch, ok := strings.Cut(platform, "/")
		if !ok || system == "" || arch == "" {
			return fmt.Errorf("%q is not OS/ARCH", platform)
		}
		fmt.Fprintln(os.Stderr, "building for", platform)
		binary := filepath.Join(scratch, "muster")
		if system == "windows" {
			binary += ".exe"
		}
		if version, err = build(binary, system, arch); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		archive, err := pack(filepath.Join(scratch, fmt.Sprintf("muster_%s_%s_%s", version, system, arch)), binary)
		if err != nil {
			return err
		}
		made = append(made, archive)
	}
	sdk, err := packSDK(scratch, version)
	if err != nil {
		return fmt.Errorf("the TypeScript SDK: %w", err)
	}
	return publish(out, append(made, sdk))
}

// build returns the version that Go has stamped from git, without its v.
func build(binary, system, arch string) (version string, err error) {
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=auto", "-ldflags=-s -w", "-o", binary, "./cmd/muster")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", err
	}
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return "", err
	}
	version = cmp.Or(semver.Canonical(info.Main.Version), "v0.0.0-devel")[1:]
	if strings.HasSuffix(info.Main.Version, "+dirty") {
		version += "-dirty"
	}
	return version, nil
}

// packSDK packs a copy, which has the release's version and may be published.
func packSDK(scratch, version string) (string, error) {
	dir := filepath.Join(scratch, "sdk")
	if err := os.CopyFS(dir, os.DirFS("client/ts")); err != nil {
		return "", err
	}
	npm := func(args ...string) ([]byte, error) {
		cmd := exec.Command("npm", args...)
		cmd.Dir, cmd.Stderr = dir, os.Stderr
		return cmd.Output()
	}
	for _, change := range [][]string{{"pkg", "set", "version=" + version}, {"pkg", "delete", "private"}} {
		if _, err := npm(change...); err != nil {
			return "", err
		}
	}
	text, err := npm("pack", "--json")
	if err != nil {
		return "", err
	}
	var packed []struct{ Filename string }
	if err := json.Unmarshal(text, &packed); err != nil || len(packed) != 1 {
		return "", errors.Join(fmt.Errorf("npm pack printed %.200q", text), err)
	}
	return filepath.Join(dir, packed[0].Filename), nil
}

// publish writes the sums as `sha256sum --check` reads them.
func publish(out string, files []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, file := range slices.Sorted(slices.Values(files)) {
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		name := filepath.Base(file)
		if err := os.WriteFile(filepath.Join(out, name), data, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	fmt.Print(sums.String())
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}
