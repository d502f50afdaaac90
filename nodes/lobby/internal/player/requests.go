package player

import (
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/actor"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// builtin is a request that every Lobby answers.
type builtin struct {
	request, reply protoreflect.FullName
	answer         func(*turn, proto.Message) (proto.Message, error)
	// paced requests cost a store or other players work, and count towards RequestRate.
	paced bool
}

var builtins = index(
	answers((*turn).getProfile), answers((*turn).listModes),
	answers((*turn).joinQueue), does((*turn).leaveQueue), does((*turn).setRoles), does((*turn).setLatencies),
	does((*turn).answerReadyCheck), paced(answers((*turn).listRegions)), answers((*turn).findBattle), paced(answers((*turn).watchBattle)),

	paced(answers((*turn).openRoom)), paced(answers((*turn).joinRoom)), does((*turn).leaveRoom), paced(does((*turn).setReady)),
	paced(does((*turn).inviteToRoom)), does((*turn).kickFromRoom), does((*turn).startRoom), paced(answers((*turn).listRooms)),

	paced(answers((*turn).inviteToParty)), paced(answers((*turn).joinParty)), does((*turn).leaveParty),
	does((*turn).kickFromParty), paced(does((*turn).handOverParty)),

	answers((*turn).listFriends), paced(answers((*turn).addFriend)), paced(does((*turn).removeFriend)),
	paced(answers((*turn).block)), paced(answers((*turn).mute)),

	paced(answers((*turn).joinWorld)), does((*turn).leaveWorld), answers((*turn).say), paced(answers((*turn).readChat)), answers((*turn).listConversations),

	paced(answers((*turn).listOrders)), answers((*turn).listMail), answers((*turn).claimMail), does((*turn).deleteMail),
	paced(answers((*turn).listBoards)), paced(answers((*turn).getRanking)), paced(answers((*turn).export)), paced(does((*turn).deleteAccount)),
)

func answers[M, R proto.Message](f func(*turn, M) (R, error)) builtin {
	var (
		request M
		reply   R
	)
	return builtin{
		request: proto.MessageName(request), reply: proto.MessageName(reply),
		answer: func(t *turn, m proto.Message) (proto.Message, error) { return f(t, m.(M)) },
	}
}

func does[M proto.Message](f func(*turn, M) error) builtin {
	return answers(func(t *turn, m M) (actor.None, error) { return nil, f(t, m) })
}

func paced(b builtin) builtin {
	b.paced = true
	return b
}

func index(all ...builtin) map[protoreflect.FullName]builtin {
	byName := map[protoreflect.FullName]builtin{}
	for _, b := range all {
		byName[b.request] = b
	}
	return byName
}

// Repeatable reports whether a request that failed with err lost a race between two
// players, and did nothing.
func Repeatable(request *anypb.Any, err error) bool {
	_, is := builtins[request.MessageName()]
	return is && errors.Is(err, actor.ErrCycle)
}

func (t *turn) request(m *nodev1.FromClient) (*anypb.Any, error) {
	if s := t.session(); s.GetId() != m.GetSubject() || s.GetLink() != m.GetLink() { // or it has moved with its link
		return nil, errReplaced
	}
	name := m.GetMessage().MessageName()
	b, isBuiltin := builtins[name]
	if !isBuiltin && t.game.Handlers[name] == nil { // before it is decoded, since some types expand greatly
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "a Lobby does not take %s", name)
	}
	request, err := m.GetMessage().UnmarshalNew()
	if err != nil {
		return nil, err // the gate has decoded it before
	}
	if isBuiltin {
		return t.builtin(b, request)
	}
	return pack(t.call(t.game.Handlers[name], request))
}

func (t *turn) builtin(b builtin, request proto.Message) (*anypb.Any, error) {
	if b.paced {
		if err := t.RequestRate.Spend(&t.session().SocialRestedUnixUs, time.Now(), "requests"); err != nil {
			return nil, err
		}
	}
	if before := t.game.Before[b.request]; before != nil {
		if _, err := t.call(before, request); err != nil {
			return nil, err
		}
		// What would fail the turn later must do so before the request has touched others.
		if err := errors.Join(t.fault, t.encodeData()); err != nil {
			return nil, err
		}
	}
	reply, err := pack(b.answer(t, request))
	if err != nil || t.game.After[b.request].Func == nil {
		return reply, err
	}
	packed, err := musterv1.Pack(request)
	if err != nil {
		return nil, err
	}
	return reply, playerAnswered.Tell(t, t.ID(), &nodev1.Answered{Request: packed, Reply: reply.GetValue()})
}

func (t *turn) getProfile(*musterv1.GetProfile) (*musterv1.Profile, error) { return t.Profile(), nil }

func (t *turn) listModes(*musterv1.ListModes) (*musterv1.Modes, error) {
	return &musterv1.Modes{Modes: t.Node.Modes}, nil
}

func (t *turn) listBoards(*musterv1.ListBoards) (*musterv1.Boards, error) {
	return t.ranks.Boards(t, t.zone())
}

func (t *turn) getRanking(m *musterv1.GetRanking) (*musterv1.Ranking, error) {
	return t.ranks.Ranking(t, t.zone(), t.ID(), m)
}
