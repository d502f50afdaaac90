package memory_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/internal/contract"
	"github.com/muster/muster/cluster/memory"
)

type registry = memory.Registry

type backend struct{ *registry }

func (b backend) Registry(string) cluster.Registry { return b.registry }

func TestContract(t *testing.T) {
	contract.Run(t, func(t *testing.T, _ bool, test func(*testing.T, contract.Backend)) {
		synctest.Test(t, func(t *testing.T) { test(t, backend{memory.New(4 * time.Second)}) })
	})
}
