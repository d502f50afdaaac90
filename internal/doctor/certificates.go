package doctor

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

// renewWithin is how long before its end a certificate gets a warning.
const renewWithin = 14 * 24 * time.Hour

// certificates judges those that the addresses have shown, and the places that have none.
func (e *exam) certificates(context.Context) string {
	all := e.public()
	for _, from := range all {
		if from.first() && !from.secure() && e.widest == public && !slices.ContainsFunc(all, func(a address) bool { return a.first() && a.secure() }) {
			e.add(Warn, from.node.ID, "takes clients from the internet without TLS, so passwords and passes can be read", "set node.tls.cert_file and node.tls.key_file, or put a proxy in front")
		}
		for _, a := range all {
			if from.secure() && from.leadsTo(a) && !a.first() && !a.secure() && !a.unused() {
				e.add(Fail, a.node.ID, "has no TLS, though its clients come from an address that has; browsers refuse that step", "give every node the same node.tls")
			}
		}
	}
	var soonest time.Time
	for addr, chain := range e.chains {
		e.judge(addr, chain, time.Now())
		if end := chain[0].NotAfter; soonest.IsZero() || end.Before(soonest) {
			soonest = end
		}
	}
	if len(e.chains) == 0 {
		return e.skip("no address has shown one")
	}
	return fmt.Sprintf("valid on %s, until %s at least", count(len(e.chains), "port"), soonest.UTC().Format(time.DateOnly))
}

func (e *exam) judge(addr string, chain []*x509.Certificate, now time.Time) {
	const renew = "renew the certificate in node.tls.cert_file, or on the proxy; nodes take up new files by themselves"
	leaf, between := chain[0], x509.NewCertPool()
	for _, c := range chain[1:] {
		between.AddCert(c)
	}
	host, _, _ := net.SplitHostPort(addr)
	end := leaf.NotAfter.UTC().Format(time.DateTime)
	_, distrust := leaf.Verify(x509.VerifyOptions{Roots: e.Roots, Intermediates: between, CurrentTime: now})
	switch {
	case now.After(leaf.NotAfter):
		e.add(Fail, addr, "the certificate expired at "+end+" UTC", renew)
	case leaf.VerifyHostname(host) != nil:
		names := slices.Clone(leaf.DNSNames)
		for _, ip := range leaf.IPAddresses {
			names = append(names, ip.String())
		}
		e.add(Fail, addr, fmt.Sprintf("the certificate is for [%s], and not for %s", strings.Join(names, ", "), host),
			"set node.public_host to one of its names, or get a certificate for this one")
	case distrust != nil:
		e.add(Fail, addr, "the certificate is not trusted: "+distrust.Error(),
			"put the whole chain in node.tls.cert_file; for a private authority that your clients trust, run this with SSL_CERT_FILE")
	case leaf.NotAfter.Sub(now) < renewWithin:
		e.add(Warn, addr, "the certificate expires at "+end+" UTC", renew)
	}
}
