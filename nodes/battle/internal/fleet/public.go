package fleet

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/internal/seat"
)

// public returns the app's page and its viewers' socket, as they see them and without a pass.
func (a *app) public() (page string, socket *url.URL) {
	f := a.fleet
	port, pagePath, socketPath := f.door.Port(), streamPath, streamPath+"signal"
	if a.settings.PlayerPort != 0 {
		port, pagePath, socketPath = strconv.Itoa(a.settings.PlayerPort), "/", "/signal"
	} else if a.settings.WebRoot != "" {
		pagePath = appsPath + a.name + "/"
	}
	public, _ := f.opts.Settings.Public(f.door.Scheme, f.door.Hostname(), port, f.opts.NodeID)
	public = cmp.Or(public, f.door) // the template has been checked, though not with this host

	socket = public.JoinPath(socketPath)
	socket.Scheme = strings.Replace(socket.Scheme, "http", "ws", 1)
	return strings.TrimSuffix(public.String(), "/") + pagePath, socket
}

// PageURL is where the viewers of one of Apps are sent.
func (f *Fleet) PageURL(app string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	page, _ := f.apps[app].public()
	return page
}

// ICEFor returns the STUN and TURN servers that a peer of this name would be given now.
func (f *Fleet) ICEFor(name string) []seat.ICEServer {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ice.For(name, time.Now()).Servers
}
