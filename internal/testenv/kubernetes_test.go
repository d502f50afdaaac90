//go:build deploy

package testenv_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/testenv"
)

func TestDeployKubernetesEnforcesRBACAndMakesPods(t *testing.T) {
	kube := testenv.Kubernetes(t)
	kube.StartControllers()
	kube.Apply("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: nobody}")
	_, err := kube.Kubectl("", "get", "pods", "--token", kube.ServiceAccountToken("default", "nobody"))
	if err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("an account with no role listed pods: %v", err)
	}

	if _, err := kube.Kubectl("", "create", "deployment", "idle", "--image=idle"); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, time.Minute, func() error {
		pods, err := kube.Kubectl("", "get", "pods", "--output=name")
		if !strings.HasPrefix(pods, "pod/idle-") {
			return errors.Join(errors.New("the Deployment has no pod"), err)
		}
		return nil
	})
}
