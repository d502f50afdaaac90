package entrance

import (
	"bytes"
	_ "embed"
	"fmt"
	"html"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/nodes/battlemgr/internal/app"
	"github.com/muster/muster/nodes/battlemgr/internal/usher"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const maxTemplate = 4 << 20 // bytes

var (
	//go:embed web/queue.html
	queuePage string
	//go:embed web/notice.html
	noticePage string
	//go:embed web/page.css
	style string
	//go:embed web/dist/queue.js
	script string
)

// Any other ${...} is left alone, since it may belong to the page's own script.
var blank = regexp.MustCompile(`\$\{(position|waiting|estimatedWait|estimatedWaitSeconds|cirrusServers\.size)\}`)

// template is a queue page, cut at its blanks. Only numbers and fixed words go into them.
type template []piece

type piece struct{ text, blank string }

func loadTemplate(file, app string) (t template, err error) {
	text := strings.Replace(queuePage, "${style}", style, 1)
	if file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the queue page of %s: %w", app, err)
		}
		if len(content) > maxTemplate || bytes.IndexByte(content, 0) >= 0 {
			return nil, fmt.Errorf("the queue page %s must be HTML of at most %d bytes, saved as UTF-8", file, maxTemplate)
		}
		text = string(content)
	}
	text = strings.NewReplacer("${app}", app, "${script}", `<script type="module">`+script+"</script>").Replace(text)
	from := 0
	for _, at := range blank.FindAllStringSubmatchIndex(text, -1) {
		t, from = append(t, piece{text[from:at[0]], text[at[2]:at[3]]}), at[1]
	}
	return append(t, piece{text: text[from:]}), nil
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// write shows a visitor without a place the one that it is about to take.
func (t template) write(w http.ResponseWriter, s app.Standing) {
	position := s.Position
	if position == 0 {
		position = s.Board.GetWaiting() + 1
	}
	wait, known := usher.Wait(s.Board, position)
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	page := (*buffer)[:0]
	for _, p := range t {
		page = append(page, p.text...)
		switch p.blank {
		case "position":
			page = strconv.AppendUint(page, uint64(position), 10)
		case "waiting":
			page = strconv.AppendUint(page, uint64(max(position, s.Board.GetWaiting())), 10)
		case "cirrusServers.size":
			page = strconv.AppendUint(page, uint64(s.Board.GetHosts()), 10)
		case "estimatedWait":
			page = append(page, inWords(wait, known)...)
		case "estimatedWaitSeconds":
			page = strconv.AppendInt(page, seconds(wait), 10)
		}
	}
	*buffer = page
	h := w.Header()
	h["Content-Type"], h["Content-Length"] = htmlType, []string{strconv.Itoa(len(page))}
	w.Write(page)
}

func seconds(d time.Duration) int64 { return int64((d + time.Second - 1) / time.Second) }

func inWords(wait time.Duration, known bool) string {
	switch {
	case !known:
		return "not known yet"
	case wait < time.Minute:
		return "under a minute"
	case wait < 90*time.Second:
		return "about a minute"
	case wait < 2*time.Hour:
		return "about " + strconv.Itoa(int(wait.Round(time.Minute).Minutes())) + " minutes"
	}
	return "about " + strconv.Itoa(int(wait.Round(time.Hour).Hours())) + " hours"
}

// notice tells a browser why it gets no seat. onward is where it could get one, or "".
func notice(w http.ResponseWriter, err error, onward string) {
	status := statusOf(w, err)
	link := ""
	if onward != "" {
		link = `<a href="` + html.EscapeString(onward) + `">Start a stream of your own</a>`
	}
	w.Header()["Content-Type"] = htmlType
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.WriteHeader(status)
	_, _ = strings.NewReplacer("${style}", style, "${link}", link, "${message}", html.EscapeString(musterv1.Public(err).GetMessage())).WriteString(w, noticePage)
}
