package limits

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/rules"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// wide returns n characters of four bytes each.
func wide(n int) string { return strings.Repeat("𠮷", n) }

func names(n int) (list []string) {
	for i := range n {
		list = append(list, fmt.Sprint("n", i))
	}
	return list
}

func keyed[V any](n int, value V) map[string]V {
	m := map[string]V{}
	for _, name := range names(n) {
		m[name] = value
	}
	return m
}

func (s *site) signIns(t *testing.T) {
	w := enter(t, s.loginDoors()["tcp"], "")
	guest := func(device, name string) error {
		return w.Ask(&musterv1.SignIn{Credential: &musterv1.SignIn_Guest{Guest: &musterv1.Guest{DeviceId: device, Name: name}}}, nil)
	}
	register := func(password string) error {
		return w.Ask(&musterv1.SignIn{Credential: &musterv1.SignIn_Password{Password: &musterv1.Password{Name: fmt.Sprint("N", len(password)), Password: password, Register: true}}}, nil)
	}
	edge(t, "a device id", limit(t, "accounts.maxDeviceID"), invalid, func(n int) error { return guest(strings.Repeat("x", n), "") })
	edge(t, "a short device id", -limit(t, "accounts.minDeviceID"), invalid, func(n int) error { return guest(strings.Repeat("x", -n), "") })
	edge(t, "a name", limit(t, "accounts.maxName"), invalid, func(n int) error { return guest(client.NewDeviceID(), wide(n)) })
	edge(t, "a password", limit(t, "accounts.maxPassword"), invalid, func(n int) error { return register(wide(n)) })
	want(t, "a short password", register(wide(limit(t, "accounts.minPassword")-1)), invalid)
	// Each of these is eighteen characters once it is normalised.
	want(t, "a name that expands", guest(client.NewDeviceID(), strings.Repeat("\ufdfa", 20_000)), invalid)
}

func (s *site) party(t *testing.T) {
	leader, size := s.player(t), 1
	edge(t, "a party", limit(t, "lobby.party_size"), musterv1.Code_CODE_FULL, func(n int) (err error) {
		for ; size < n && err == nil; size++ {
			var party *musterv1.Party
			guest := s.player(t)
			if party, err = leader.InviteToParty(t.Context(), guest.PlayerID()); err == nil {
				_, err = guest.JoinParty(t.Context(), party.GetPartyId())
			}
		}
		return err
	})
}

func (s *site) lobbyRequests(t *testing.T) {
	queue := func(f *musterv1.SearchFields) proto.Message { return &musterv1.JoinQueue{Mode: "solo", Fields: f} }
	type c = struct {
		limit   string
		request func(n int) proto.Message
	}
	for _, c := range []c{
		{"player.maxLine", func(n int) proto.Message {
			return &musterv1.Say{Chat: &musterv1.Chat{Kind: musterv1.ChatKind_CHAT_KIND_WORLD}, Text: wide(n)}
		}},
		{"room.maxTitle", func(n int) proto.Message { return &musterv1.OpenRoom{Mode: "solo", Title: wide(n)} }},
		{"room.maxPassword", func(n int) proto.Message { return &musterv1.OpenRoom{Mode: "solo", Password: wide(n)} }},
		{"player.mostOrders", func(n int) proto.Message { return &musterv1.ListOrders{Limit: uint32(n)} }},
		{"rank.maxLimit", func(n int) proto.Message { return &musterv1.GetRanking{Board: "best", Limit: uint32(n)} }},
		{"rules.MaxRoles", func(n int) proto.Message { return &musterv1.SetRoles{Roles: names(n)} }},
		{"rules.MaxRegions", func(n int) proto.Message { return &musterv1.SetLatencies{Ms: keyed(n, uint32(1))} }},
		{"rules.MaxLatency", func(n int) proto.Message { return &musterv1.SetLatencies{Ms: keyed(1, uint32(n))} }},
		{"rules.MaxFields", func(n int) proto.Message {
			return queue(&musterv1.SearchFields{Numbers: keyed(n, 1.0), Strings: keyed(rules.MaxFields, "x")})
		}},
		{"rules.MaxTags", func(n int) proto.Message { return queue(&musterv1.SearchFields{Tags: names(n)}) }},
		{"rules.MaxText", func(n int) proto.Message {
			return queue(&musterv1.SearchFields{Tags: []string{strings.Repeat("x", n)}})
		}},
	} {
		edge(t, c.limit, limit(t, c.limit), invalid, func(n int) error {
			w, _ := s.lobby(t, "tcp")
			defer w.Leave()
			check(t, w.Ask(&musterv1.JoinWorld{}, nil))
			return unhurried(w, c.request(n))
		})
	}
	w, _ := s.lobby(t, "tcp")
	edge(t, "a push", limit(t, "player.maxPush"), tooLarge, func(n int) error { return w.Ask(&pushSize{Value: int32(n)}, nil) })
	most := limit(t, "player.maxData")
	edge(t, "a player's data", most, tooLarge, func(n int) error { return w.Ask(&dataSize{Value: uint32(n)}, nil) })
	var kept dataSize
	if check(t, w.Ask(&dataSize{}, &kept)); int(kept.GetValue()) != most {
		t.Errorf("%d bytes of data are left after the refusal", kept.GetValue())
	}
}

// unhurried asks again while what the request needs is being loaded.
func unhurried(w *rig.Wire, request proto.Message) error {
	for range 30 {
		if err := w.Ask(request, nil); musterv1.CodeOf(err) != musterv1.Code_CODE_UNAVAILABLE {
			return err
		}
	}
	return w.Ask(request, nil)
}

// stuffed returns a message of this type for each of its texts, however deep, in which that
// one is text. The others hold what known has for their name.
func stuffed(empty protoreflect.Message, text string, known map[protoreflect.Name]string, depth int) (all []protoreflect.Message) {
	fields, long := empty.Descriptor().Fields(), protoreflect.ValueOfString(text)
	next := func() protoreflect.Message {
		m := empty.New()
		for name, value := range known {
			if f := fields.ByName(name); f != nil && f.Kind() == protoreflect.StringKind && !f.IsList() && f.ContainingOneof() == nil {
				m.Set(f, protoreflect.ValueOfString(value))
			}
		}
		all = append(all, m)
		return m
	}
	for i := range fields.Len() {
		switch f := fields.Get(i); {
		case f.IsMap() && f.MapKey().Kind() == protoreflect.StringKind:
			m := next().Mutable(f).Map()
			m.Set(long.MapKey(), m.NewValue())
			if f.MapValue().Kind() == protoreflect.StringKind {
				next().Mutable(f).Map().Set(protoreflect.ValueOfString("key").MapKey(), long)
			}
		case f.Kind() == protoreflect.StringKind && f.IsList():
			next().Mutable(f).List().Append(long)
		case f.Kind() == protoreflect.StringKind:
			next().Set(f, long)
		case f.Message() != nil && f.Cardinality() != protoreflect.Repeated && depth > 0:
			for _, inner := range stuffed(empty.NewField(f).Message(), text, known, depth-1) {
				next().Set(f, protoreflect.ValueOfMessage(inner))
			}
		}
	}
	return all
}

// everyField looks for a text without a limit, in every message of the protocol: none may
// come back, stay with the player or reach the log.
func (s *site) everyField(t *testing.T) {
	text := strings.Repeat("z", 60<<10)
	trace := text[:1100]
	lobby, in := s.lobby(t, "tcp")
	login := enter(t, s.loginDoors()["tcp"], "")
	known := map[protoreflect.Name]string{"mode": "solo", "board": "best", "token": in.GetToken().GetToken(), "device_id": text[:20], "name": "Ann", "password": text[:20]}
	tried := 0
	protoregistry.GlobalTypes.RangeMessages(func(typ protoreflect.MessageType) bool {
		for _, w := range []*rig.Wire{login, lobby} {
			if typ.Descriptor().FullName().Parent() != "muster.v1" {
				break
			}
			for _, m := range stuffed(typ.New(), text, known, 2) {
				w.Send(rig.Request(m.Interface()))
				f := w.Next()
				for f.GetResponse() == nil && f.GetClose() == nil {
					f = w.Next()
				}
				refusal := f.GetResponse().GetError()
				if refusal.GetCode() == musterv1.Code_CODE_UNKNOWN_MESSAGE {
					break
				}
				what := fmt.Sprintf("%s %.200s", typ.Descriptor().Name(), strings.ReplaceAll(fmt.Sprint(m.Interface()), text, "…"))
				if tried++; f.GetClose() != nil || refusal.GetCode() == musterv1.Code_CODE_INTERNAL || strings.Contains(f.String(), trace) {
					t.Fatalf("%s got %.300v", what, f)
				}
				if refusal == nil {
					_, state := s.send(t, s.Admin, "GET /v1/actors/muster.player/"+url.PathEscape(in.GetPlayerId()), "", 0, "")
					if t.Logf("taken: %s", what); strings.Contains(state, trace) {
						t.Fatalf("%s stays with the player", what)
					}
				}
			}
		}
		return true
	})
	if tried < 40 || strings.Contains(s.process.Log(), trace) {
		t.Errorf("only %d fields were tried, or the log holds one whole", tried)
	}
}
