package main

import (
	"fmt"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/e2e/unity"
)

func init() {
	unity.Main()
	parts = append(parts,
		part{"engines", "csharp", measureCSharp},
	)
}

// measureCSharp has a C# client under Mono watch a busy battle of `muster dev`, over UDP and then over TCP.
// The baseline is the same client with a callback that copies each changed state, which the meter must see.
func measureCSharp(r *run) {
	r.needStores()
	c := rig.Dev(r)
	c.Binary = unity.Binary(r)
	c.StartDev()
	program := unity.Clients(r)
	for _, carrier := range []struct{ name, suffix string }{{"udp", ""}, {"tcp", "_tcp"}} {
		var steady, copying float64
		_, err := fmt.Sscan(string(program.Run(r, nil, "Meter.BytesPerDelta", c.Login, carrier.name)), &steady, &copying)
		r.check(err)
		r.figures["csharp_bytes_per_delta"+carrier.suffix] = steady
		r.figures["csharp_copying_bytes_per_delta"+carrier.suffix] = copying
	}
}
