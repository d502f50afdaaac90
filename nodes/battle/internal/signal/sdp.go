package signal

import (
	"slices"
	"strings"
)

// mediaOnly rejects every section of a description but audio and video, so that the
// instance opens no data channel, and therefore takes no input, whatever the page does.
func mediaOnly(sdp string) string {
	lines := strings.FieldsFunc(sdp, func(r rune) bool { return r == '\r' || r == '\n' })
	var rejected []string // by mid
	rejecting := false
	for i, line := range lines {
		if strings.HasPrefix(line, "m=") {
			rejecting = !strings.HasPrefix(line, "m=audio ") && !strings.HasPrefix(line, "m=video ")
			if rejecting {
				lines[i] = "m=application 0 UDP/DTLS/SCTP webrtc-datachannel"
			}
		} else if mid, ok := strings.CutPrefix(line, "a=mid:"); ok && rejecting {
			rejected = append(rejected, mid)
		} else if rejecting && strings.Contains(line, "bundle-only") { // which would make port 0 mean "shared"
			lines[i] = "a=inactive"
		}
	}
	for i, line := range lines {
		if strings.HasPrefix(line, "a=group:BUNDLE ") {
			lines[i] = strings.Join(slices.DeleteFunc(strings.Fields(line), func(mid string) bool { return slices.Contains(rejected, mid) }), " ")
		}
	}
	return strings.Join(lines, "\r\n") + "\r\n"
}
