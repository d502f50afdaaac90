// Switch is the smallest game with replication and calls: a switch that everyone
// sees, and that only someone next to it can flip. Try it with
//
//	go run ./examples/switch dev
package main

import (
	"github.com/muster/muster"
	pb "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/game/battle"
)

const reach, earshot = 2, 6

var (
	switches = battle.NewClass[*pb.Switch](battle.Everyone())
	walkers  = battle.NewClass[*pb.Walker](battle.Everyone())
	mode     = battle.Define("switch",
		battle.Config{Teams: []int{1, 1}, Classes: battle.Classes{switches, walkers}},
		battle.OnStart(start), battle.OnJoin(join), battle.OnOwnerCall(walk), battle.OnOwnerCall(flip))
)

func main() { muster.Main(mode) }

func start(b *battle.Battle, hall *pb.Hall) {
	hall.SwitchId = switches.Spawn(b, battle.Server, &pb.Switch{X: 10}).ID()
}

func join(b *battle.Battle, _ *pb.Hall, p battle.PlayerID) { walkers.Spawn(b, p, &pb.Walker{}) }

func walk(_ *battle.Battle, _ *pb.Hall, me battle.Entity[*pb.Walker], m *pb.Walk) error {
	if battle.Distance(m, &pb.Walk{}) > 1 {
		return battle.Reject("too_fast")
	}
	me.Edit().X += m.X
	me.Edit().Y += m.Y
	return nil
}

func flip(b *battle.Battle, hall *pb.Hall, me battle.Entity[*pb.Walker], _ *pb.Flip) error {
	s, _ := switches.Get(b, hall.SwitchId)
	if battle.Distance(me.View(), s.View()) > reach {
		return battle.Reject("too_far")
	}
	if s.Edit().On = !s.View().On; s.View().On {
		b.Send(battle.Everyone(), &pb.Fanfare{})
	} else {
		b.SendUnreliable(battle.Near(s.View(), earshot), &pb.Click{})
	}
	return nil
}
