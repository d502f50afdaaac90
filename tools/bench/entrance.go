package main

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

const (
	busyHosts       = 1000
	waitingVisitors = 1000
	pageConnections = 50
	pageRounds      = 3
	pageRound       = 2 * time.Second
)

func init() {
	parts = append(parts, part{"stream", "entrance", entranceRatio})
	children["bare-page"] = serveBarePage
}

// entranceRatio is the lower of the matchmaker's and a BattleMgr's.
func entranceRatio(r *run) {
	web, admin, reports := testenv.FreePort(r), testenv.FreePort(r), testenv.FreePort(r)
	matchmaker := rig.Command{Args: strings.Fields(fmt.Sprintf(
		"matchmaker --Bind 127.0.0.1 --HttpPort %d --AdminPort %d --MatchmakerPort %d --MaxWaitingPerAddress %d", web, admin, reports, waitingVisitors))}.Start(r)
	testenv.Eventually(r, rig.Patience, func() error {
		if !strings.Contains(matchmaker.Output(), "running") {
			return errors.New("the matchmaker has not started: " + matchmaker.Log())
		}
		return nil
	})
	alone := waitingPageRatio(r, "matchmaker", fmt.Sprint("127.0.0.1:", web), fmt.Sprint("http://127.0.0.1:", admin), reports)
	r.clean()

	const app = "stream.apps.default."
	reports = testenv.FreePort(r)
	c := rig.Dev(r, "stream.default_app=default", "stream.apps.standin.warm=0",
		fmt.Sprint(app, "external.port=", reports), app+"external.allow=127.0.0.1", fmt.Sprint(app, "queue.per_address=", waitingVisitors))
	c.StartDev()
	r.figures["entrance_ratio"] = min(alone, waitingPageRatio(r, "battlemgr", strings.TrimPrefix(c.Entrance, "http://"), c.Admin, reports))
}

func waitingPageRatio(r *run, name, entrance, admin string, reports int) float64 {
	for i := range busyHosts {
		cirrus, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", reports))
		r.check(err)
		r.Cleanup(func() { _ = cirrus.Close() })
		_, err = fmt.Fprintf(cirrus, `{"type":"connect","address":"gpu-%d.test","port":80,"ready":true,"playerConnected":true}`, i)
		r.check(err)
	}
	awaitLine := func(line string) {
		testenv.Eventually(r, rig.Patience, func() error {
			if _, metrics := rig.Get(r, admin+"/metrics"); !strings.Contains(metrics, line+"\n") {
				return errors.New("the metrics lack " + line)
			}
			return nil
		})
	}
	awaitLine(fmt.Sprint(`muster_entrance_hosts{app="default",state="active"} `, busyHosts))

	// Every other request is a reload by a visitor who holds a place; the rest bring no cookie.
	var requests [][]byte
	for range waitingVisitors {
		requests = append(requests,
			[]byte("GET / HTTP/1.1\r\nHost: bench\r\nCookie: muster_place="+rand.Text()+"\r\n\r\n"), []byte("GET / HTTP/1.1\r\nHost: bench\r\n\r\n"))
	}
	_, page := rig.Get(r, "http://"+entrance)
	bare := fmt.Sprint("127.0.0.1:", testenv.FreePort(r))
	cmd := r.child("bare-page", bare)
	cmd.Stdin = strings.NewReader(page)
	testenv.Spawn(r, cmd)
	testenv.Eventually(r, rig.Patience, func() error {
		c, err := net.Dial("tcp", bare)
		if err != nil {
			return err
		}
		return c.Close()
	})

	var ours, theirs []float64
	for range pageRounds {
		theirs, ours = append(theirs, pagesPerSecond(r, bare, requests)), append(ours, pagesPerSecond(r, entrance, requests))
	}
	awaitLine(fmt.Sprint(`muster_entrance_waiting{app="default"} `, waitingVisitors))
	rate, baseline := percentile(ours, 0.5), percentile(theirs, 0.5)
	r.figures["entrance_"+name+"_per_second"], r.figures["entrance_"+name+"_bare_per_second"] = math.Round(rate), math.Round(baseline)
	r.figures["entrance_page_bytes"] = len(page)
	return math.Round(100*rate/baseline) / 100
}

func pagesPerSecond(r *run, addr string, requests [][]byte) float64 {
	var (
		sent    atomic.Int64
		clients sync.WaitGroup
		faults  = make([]error, pageConnections)
		start   = time.Now()
	)
	for i := range faults {
		c, err := net.Dial("tcp", addr)
		r.check(err)
		clients.Go(func() {
			defer c.Close()
			for answers := bufio.NewReaderSize(c, 16<<10); faults[i] == nil && time.Since(start) < pageRound; {
				if _, faults[i] = c.Write(requests[int(sent.Add(1))%len(requests)]); faults[i] == nil {
					faults[i] = skipPage(answers)
				}
			}
		})
	}
	clients.Wait()
	r.check(errors.Join(faults...))
	return float64(sent.Load()) / time.Since(start).Seconds()
}

// skipPage costs little, since a slow client on the same cores would flatter the ratio.
func skipPage(answers *bufio.Reader) error {
	line, err := answers.ReadSlice('\n')
	if err == nil && !bytes.HasPrefix(line, []byte("HTTP/1.1 200")) {
		return fmt.Errorf("the answer is %q", line)
	}
	length := 0
	for ; err == nil && len(line) > len("\r\n"); line, err = answers.ReadSlice('\n') {
		if digits, ok := bytes.CutPrefix(line, []byte("Content-Length: ")); ok {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(digits)))
		}
	}
	if err == nil && length == 0 {
		return errors.New("the answer has no length")
	} else if err == nil {
		_, err = answers.Discard(length)
	}
	return err
}

// serveBarePage answers every request with what is on its standard input.
func serveBarePage(args []string) {
	page, err := io.ReadAll(os.Stdin)
	length := strconv.Itoa(len(page))
	if err == nil {
		err = http.ListenAndServe(args[0], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			w.Header().Set("Content-Length", length)
			w.Write(page)
		}))
	}
	fmt.Fprintln(os.Stderr, "bare page:", err)
}
