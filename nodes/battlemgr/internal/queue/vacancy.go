package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/internal/rules"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// vacancy is the last word of a running battle on its free places.
type vacancy struct {
	*nodev1.Vacancy
	since, heard time.Time
	match        *match // on its way there
	// outdated is true from an attempt to fill it until the battle's next word.
	outdated bool
}

func (v *vacancy) open() bool { return !v.GetClosed() && v.match == nil && !v.outdated }

func (l *line) vacancy(m *nodev1.Vacancy) {
	v := l.vacancies[m.GetBattleId()]
	if v == nil {
		v = &vacancy{}
		l.vacancies[m.GetBattleId()] = v
	} else if m.GetVersion() < v.GetVersion() {
		return
	}
	if v.Vacancy == nil || v.GetClosed() {
		v.since = l.now
	}
	v.Vacancy, v.heard, v.outdated = m, l.now, false
}

// openings returns the battles that want players, those that have wanted them longest first.
func (l *line) openings() []*nodev1.Vacancy {
	var open []*vacancy
	for _, v := range l.vacancies {
		if v.open() {
			open = append(open, v)
		}
	}
	slices.SortFunc(open, func(a, b *vacancy) int {
		return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.GetBattleId(), b.GetBattleId()))
	})
	openings := make([]*nodev1.Vacancy, len(open))
	for i, v := range open {
		openings[i] = v.Vacancy
	}
	return openings
}

// battlesFor returns the openings that tickets of this content version can join, as the rules see them.
func battlesFor(openings []*nodev1.Vacancy, content string) (battles []*rules.Battle) {
	for _, v := range openings {
		if content != "" && content != v.GetContent() {
			continue
		}
		b := &rules.Battle{ID: v.GetBattleId(), Region: v.GetRegion(), Shared: v.GetShared()}
		for i, p := range v.GetHolders() {
			origin := v.GetOrigins()[p.GetPlayerId()]
			present := rules.Present{Ticket: origin.GetTicketId(), Team: int(p.GetTeam()), Role: p.GetRole()}
			present.ID, present.Rating, present.Blocks = p.GetPlayerId(), ratingOf(&nodev1.Seeker{Rating: p.GetRating()}).GetMean(), origin.GetBlocked()
			if i == 0 { // so that nobody is led back into a battle that it left
				present.Blocks = slices.Concat(present.Blocks, v.GetFormer())
			}
			b.Present = append(b.Present, present)
		}
		battles = append(battles, b)
	}
	return battles
}
