package openmatch

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/game/match"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/rating"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/nodes/battlemgr/internal/exchange"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	exchangev1 "github.com/muster/muster/proto/node/exchange/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
	pb "github.com/muster/muster/proto/openmatch"
)

// What Muster knows of a ticket, among its search fields.
const (
	modeTag    = "mode."
	roleTag    = "role."
	ratingArg  = "rating"
	playersArg = "players"
	latencyArg = "latency."
	// roundTag, a node's id, a dot and a round's id, has a pool choose among that round's tickets.
	roundTag = "muster.round."
)

var roundService = actorsys.Service[*exchangev1.Query, *exchangev1.Result]{Role: cluster.BattleMgr}

// bridge gives a ticket that names one of the game's modes a guest to stand for in that mode's queue.
func (a *API) bridge(stored *exchangev1.StoredTicket) error {
	t, mode := stored.GetTicket(), ""
	fields, guest := t.GetSearchFields(), &nodev1.Seeker{}
	for _, tag := range fields.GetTags() {
		if name, ok := strings.CutPrefix(tag, modeTag); ok && name != mode && slices.Contains(a.node.Entry.Modes, name) {
			if mode != "" {
				return invalid("the ticket names two of the game's modes, %s and %s", mode, name)
			}
			mode = name
		} else if role, ok := strings.CutPrefix(tag, roleTag); ok {
			guest.Roles = append(guest.Roles, role)
		}
	}
	if mode == "" {
		return nil
	}
	zone, fresh := a.node.Entry.Zone, rating.New()
	guest.Member = &musterv1.Member{PlayerId: kinds.InZone("om-"+t.GetId(), zone), Name: "Guest"}
	guest.Rating, guest.Latencies = &musterv1.Rating{Mean: fresh.Mean, Deviation: fresh.Deviation}, map[string]uint32{}
	for name, value := range fields.GetDoubleArgs() {
		if region, ok := strings.CutPrefix(name, latencyArg); ok && value >= 0 && value <= rules.MaxLatency {
			guest.Latencies[region] = uint32(math.Ceil(value))
		} else if ok {
			return invalid("%.64s must be 0 to %d milliseconds", name, rules.MaxLatency)
		} else if name == ratingArg {
			guest.Rating.Mean = value
		}
	}
	stored.Zone, stored.Seeker = zone, &nodev1.Ticket{
		Id: t.GetId(), Mode: mode, Players: []*nodev1.Seeker{guest}, SinceUnixMs: t.GetCreateTime().AsTime().UnixMilli(), Bridged: true, Content: a.node.Entry.Content,
		Fields: &musterv1.SearchFields{Numbers: fields.GetDoubleArgs(), Strings: fields.GetStringArgs(), Tags: fields.GetTags()},
	}
	if err := a.checkTicket(stored.GetSeeker()); err != nil {
		return invalid("mode %s refuses the ticket: %v", mode, err)
	}
	return nil
}

// Function returns a mode's match function that is served outside. It is no FetchMatches
// cycle: its one pool selects the round's tickets, which no other pool ever does.
func (a *API) Function(at Endpoint) match.Func {
	return func(ctx context.Context, r *match.Round) ([]match.Proposal, error) {
		id, byID, tickets := newID(), map[string]*match.Ticket{}, make([]*pb.Ticket, len(r.Tickets))
		for i, t := range r.Tickets {
			byID[t.ID], tickets[i] = t, exported(t, r.Mode)
		}
		a.rounds.Store(id, tickets)
		defer a.rounds.Delete(id)
		sizes := new(structpb.ListValue)
		for _, size := range r.Teams {
			sizes.Values = append(sizes.Values, structpb.NewNumberValue(float64(size)))
		}
		teams, err := anypb.New(sizes)
		if err != nil {
			return nil, err
		}
		matches, err := a.remotes.propose(ctx, at, &pb.MatchProfile{
			Name: r.Mode, Extensions: map[string]*anypb.Any{"teams": teams},
			Pools: []*pb.Pool{{Name: "all", TagPresentFilters: []*pb.TagPresentFilter{{Tag: roundTag + a.node.Entry.ID + "." + id}}}},
		})
		proposals := make([]match.Proposal, len(matches))
		for i, m := range matches {
			proposals[i] = proposalOf(m, byID, r.Teams)
		}
		return proposals, err
	}
}

// exported puts the server's word over whatever the client has put under the same names.
func exported(t *match.Ticket, mode string) *pb.Ticket {
	fields := &pb.SearchFields{DoubleArgs: map[string]float64{}, StringArgs: t.Strings, Tags: []string{modeTag + mode}}
	maps.Copy(fields.DoubleArgs, t.Numbers)
	maps.DeleteFunc(fields.DoubleArgs, func(name string, _ float64) bool { return strings.HasPrefix(name, latencyArg) })
	fields.DoubleArgs[ratingArg], fields.DoubleArgs[playersArg] = match.Skill(t), float64(len(t.Players))
	for _, tag := range t.Tags {
		if !strings.HasPrefix(tag, modeTag) && !strings.HasPrefix(tag, roleTag) {
			fields.Tags = append(fields.Tags, tag)
		}
	}
	for _, p := range t.Players {
		for region, ms := range p.Latency {
			fields.DoubleArgs[latencyArg+region] = max(fields.DoubleArgs[latencyArg+region], float64(ms))
		}
		for _, role := range p.Roles {
			if !slices.Contains(fields.Tags, roleTag+role) {
				fields.Tags = append(fields.Tags, roleTag+role)
			}
		}
	}
	return &pb.Ticket{Id: t.ID, SearchFields: fields, CreateTime: timestamppb.New(t.Since)}
}

// proposalOf returns an empty proposal, which will be refused, for a match that cannot be read.
func proposalOf(m *pb.Match, byID map[string]*match.Ticket, sizes []int) match.Proposal {
	var (
		region wrapperspb.StringValue
		teams  structpb.ListValue
	)
	unpack := func(name string, into proto.Message) bool {
		return m.GetExtensions()[name] == nil || m.GetExtensions()[name].UnmarshalTo(into) == nil
	}
	score, scored := scoreOf(m)
	if !scored || !unpack("region", &region) || !unpack("teams", &teams) || len(teams.GetValues()) > 0 && len(teams.GetValues()) != len(m.GetTickets()) {
		return match.Proposal{}
	}
	var tickets []*match.Ticket
	for _, t := range m.GetTickets() {
		tickets = append(tickets, cmp.Or(byID[t.GetId()], &match.Ticket{}))
	}
	p := match.Proposal{Teams: make([][]*match.Ticket, len(sizes)), Score: score, Region: region.GetValue()}
	if len(teams.GetValues()) == 0 {
		deal(p.Teams, tickets, slices.Clone(sizes))
	}
	for i, value := range teams.GetValues() {
		team := value.GetNumberValue()
		if team != math.Floor(team) || team < 0 || team >= float64(len(sizes)) {
			return match.Proposal{}
		}
		p.Teams[int(team)] = append(p.Teams[int(team)], tickets[i])
	}
	return p
}

// deal gives each ticket, the largest first, to the team with the most free places.
func deal(teams [][]*match.Ticket, tickets []*match.Ticket, free []int) {
	slices.SortStableFunc(tickets, func(x, y *match.Ticket) int { return len(y.Players) - len(x.Players) })
	for _, t := range tickets {
		team := slices.Index(free, slices.Max(free))
		teams[team], free[team] = append(teams[team], t), free[team]-len(t.Players)
	}
}

// roundOf returns the round that a pool names, if any, and the pool's other conditions.
func roundOf(pool *pb.Pool) (node, round string, rest *pb.Pool) {
	for i, f := range pool.GetTagPresentFilters() {
		if name, ok := strings.CutPrefix(f.GetTag(), roundTag); ok {
			if node, round, _ = strings.Cut(name, "."); round != "" {
				rest = proto.CloneOf(pool)
				rest.TagPresentFilters = slices.Delete(rest.TagPresentFilters, i, i+1)
				return node, round, rest
			}
		}
	}
	return "", "", pool
}

// readRound finds no ticket in a round that is over.
func (a *API) readRound(ctx context.Context, node string, q *exchangev1.Query) (*exchangev1.Result, error) {
	host, listed := a.nodeByID(node)
	if !listed {
		return &exchangev1.Result{}, nil
	}
	result, err := roundService.CallAt(a.node.Actors.Context(ctx), a.node.Actors, host, q)
	if err != nil {
		return nil, exchange.Unreachable(err)
	}
	return result, nil
}

func (a *API) serveRound(_ context.Context, q *exchangev1.Query) (*exchangev1.Result, error) {
	stored, _ := a.rounds.Load(q.GetRound())
	tickets, _ := stored.([]*pb.Ticket)
	return exchange.Page(q, tickets), nil
}
