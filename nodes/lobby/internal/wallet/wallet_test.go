package wallet

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type amounts = map[string]int64

func currencies(n int) amounts {
	all := amounts{}
	for i := range n {
		all[fmt.Sprint("c", i)] = 1
	}
	return all
}

func TestAnOrderPastALimitIsRefused(t *testing.T) {
	for _, c := range []struct {
		id, reason string
		change     amounts
	}{
		{"", "", nil}, {"\xff", "", nil}, {strings.Repeat("a", 101), "", nil}, {"a", strings.Repeat("語", 101), nil},
		{"a", "", amounts{"Gold": 1}}, {"a", "", amounts{"": 1}}, {"a", "", amounts{"gold": math.MinInt64}}, {"a", "", amounts{"gold": 1 << 53}},
		{"a", "", currencies(33)},
	} {
		if _, err := NewOrder("order", c.id, c.reason, c.change); musterv1.CodeOf(err) != musterv1.Code_CODE_INVALID {
			t.Errorf("%+v gave %v", c, err)
		}
	}
	if _, err := NewOrder("order", strings.Repeat("a", 100), strings.Repeat("𠮷", 100), currencies(32)); err != nil {
		t.Errorf("an order at every limit: %v", err)
	}
	if err := Check(currencies(256), amounts{"more": 1}); musterv1.CodeOf(err) != musterv1.Code_CODE_TOO_LARGE {
		t.Errorf("one currency too many gave %v", err)
	}
}

func TestBalancesStayInRangeAndEqualTheirOrders(t *testing.T) {
	const seed = 1
	random, profile, sums, refused := rand.New(rand.NewPCG(seed, 0)), new(musterv1.Profile), amounts{}, 0
	sizes := []int64{1, 7, MaxBalance / 2, MaxBalance}
	for range 5000 {
		change := amounts{}
		for _, currency := range []string{"gold", "gems"} {
			change[currency] = sizes[random.IntN(len(sizes))] * int64(random.IntN(3)-1)
		}
		if random.IntN(2) == 0 {
			Clamp(profile.GetWallet(), change)
		} else if Check(profile.GetWallet(), change) != nil {
			refused++
			continue
		}
		Apply(profile, change)
		for currency, amount := range change {
			if sums[currency] += amount; sums[currency] < 0 || sums[currency] > MaxBalance {
				t.Fatalf("seed %d: %v led to %v", seed, change, sums)
			}
		}
		if maps.DeleteFunc(sums, func(_ string, n int64) bool { return n == 0 }); !maps.Equal(sums, profile.GetWallet()) {
			t.Fatalf("seed %d: the wallet is %v and its orders make %v", seed, profile.GetWallet(), sums)
		}
	}
	if refused == 0 {
		t.Fatal("no order was refused")
	}
}
