package player

import (
	"slices"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/nodes/lobby/internal/wallet"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	keptMail      = 100
	keptMailBytes = 256 << 10
	maxSubject    = 100
	maxMailText   = 2000
)

// inbox is the mail that has not expired, newest first.
func (t *turn) inbox() []*musterv1.Mail {
	now := time.Now().UnixMilli()
	return slices.DeleteFunc(slices.Clone(t.p.GetMail()), func(m *musterv1.Mail) bool {
		return m.GetExpiresUnixMs() != 0 && m.GetExpiresUnixMs() <= now
	})
}

// takeMail makes room by claiming and dropping the oldest, so that no reward is lost.
func (t *turn) takeMail(m *musterv1.Mail) error {
	if utf8.RuneCountInString(m.GetSubject()) > maxSubject || utf8.RuneCountInString(m.GetText()) > maxMailText {
		return invalid("a mail's subject may have %d characters, and its text %d", maxSubject, maxMailText)
	}
	if _, err := rewardOf(m); err != nil {
		return err
	}
	m = proto.CloneOf(m) // its sender may give it to many
	t.p.Mail = slices.Insert(t.p.Mail, 0, m)
	t.p.Mail = t.inbox()
	for overfull(t.p.Mail) {
		last := len(t.p.Mail) - 1
		if err := t.claim(t.p.Mail[last]); err != nil {
			return err
		}
		t.p.Mail = t.p.Mail[:last]
	}
	if slices.Contains(t.p.Mail, m) {
		t.eventOnceSaved(m)
	}
	return nil
}

func overfull(inbox []*musterv1.Mail) bool {
	return len(inbox) > keptMail || sizeOf(inbox) > keptMailBytes
}

func rewardOf(m *musterv1.Mail) (*musterv1.Order, error) {
	return wallet.NewOrder("mail", m.GetMailId(), m.GetSubject(), m.GetReward())
}

func (t *turn) claim(m *musterv1.Mail) error {
	if m.GetClaimed() {
		return nil
	}
	order, err := rewardOf(m)
	if err != nil {
		return err
	}
	m.Claimed = true
	return t.pay(order)
}

func (t *turn) findMail(id string) *musterv1.Mail {
	for _, m := range t.inbox() {
		if m.GetMailId() == id {
			return m
		}
	}
	return nil
}

func (t *turn) listMail(*musterv1.ListMail) (*musterv1.Inbox, error) {
	return &musterv1.Inbox{Mail: t.inbox()}, nil
}

func (t *turn) claimMail(m *musterv1.ClaimMail) (*musterv1.Profile, error) {
	mail := t.findMail(m.GetMailId())
	if mail == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no mail %.100q; it may have expired", m.GetMailId())
	}
	return t.Profile(), t.claim(mail)
}

func (t *turn) deleteMail(m *musterv1.DeleteMail) error {
	mail := t.findMail(m.GetMailId())
	if len(mail.GetReward()) > 0 && !mail.GetClaimed() {
		return conflict("claim this mail's reward first")
	}
	t.p.Mail = slices.DeleteFunc(t.p.Mail, func(other *musterv1.Mail) bool { return other == mail })
	return nil
}
