// Package deploy checks the files in deploy/; `make test-deploy` runs it.
//
// No container engine, kubelet or systemd runs here. Each file is read by its own tool,
// and the tests then start the processes that it describes: every machine, container
// and pod is a loopback address of its own, and every mount a temporary folder.
package deploy
