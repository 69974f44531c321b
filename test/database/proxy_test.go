package database

import (
	"bytes"
	"net"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenon/tenon/test/testenv"
)

// stepOfALoad matches the start of a statement that changes something, in either server's protocol.
var stepOfALoad = regexp.MustCompile(`\b(?i:begin|START TRANSACTION|commit)\b|(CREATE|DROP) (UNLOGGED )?TABLE|` +
	`COPY "|INSERT INTO|DELETE FROM|UPDATE \S+ (AS )?t`)

// tripwire stands between tenon and a server. When it trips, it acts and then cuts the connection.
type tripwire struct {
	url string // for tenon

	mu       sync.Mutex
	trips    func(step string) bool // nil unless it is armed
	answered bool                   // it trips once the server has done the step, and not before it hears of it
	act      func()
}

func addressOf(d *testenv.Database) string {
	u, _ := url.Parse(d.URL) // testenv made it.
	return u.Host
}

// proxy hands each connection at a host of loopback to relay, and returns the database's URL by that way.
func (u *user) proxy(d *testenv.Database, host string, relay func(client net.Conn)) string {
	listener, err := net.Listen("tcp", host+":0")
	u.check(err)
	u.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return strings.Replace(d.URL, addressOf(d), listener.Addr().String(), 1)
}

// plainProxy is a proxy that can read what passes.
func (u *user) plainProxy(d *testenv.Database, relay func(client net.Conn)) string {
	if d == u.postgres {
		return testenv.ChangeURL(u.proxy(d, "127.0.0.1", relay), "sslmode=disable")
	}
	return testenv.ChangeURL(u.proxy(d, "127.0.0.1", relay), "tls=false")
}

// forward joins a client to a server, until either leaves or what it sends is not allowed.
func forward(client net.Conn, address string, allowsRequest, allowsAnswer func([]byte) bool) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		defer client.Close()
		pass(client, server, allowsAnswer)
	}()
	pass(server, client, allowsRequest)
}

func anything([]byte) bool { return true }

func (u *user) newTripwire(d *testenv.Database) *tripwire {
	w := new(tripwire)
	w.url = u.plainProxy(d, func(client net.Conn) { w.relay(client, addressOf(d)) })
	return w
}

// arm makes it trip once.
func (w *tripwire) arm(trips func(step string) bool, answered bool, act func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trips, w.answered, w.act = trips, answered, act
}

func (w *tripwire) relay(client net.Conn, address string) {
	var onAnswer atomic.Pointer[func()]
	var looking bool // in a transaction that is there only to give a query its settings
	forward(client, address, func(data []byte) bool {
		if looking || bytes.Contains(data, []byte("BEGIN; SET LOCAL")) {
			looking = !bytes.Contains(data, []byte("COMMIT")) && !bytes.Contains(data, []byte("ROLLBACK"))
			return true
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		step := stepOfALoad.Find(data)
		if step == nil || w.trips == nil || !w.trips(strings.ToUpper(strings.Fields(string(step))[0])) {
			return true
		}
		w.trips = nil
		if w.answered {
			onAnswer.Store(new(w.act))
		} else {
			w.act()
		}
		return w.answered
	}, func([]byte) bool {
		act := onAnswer.Load()
		if act != nil {
			(*act)()
		}
		return act == nil
	})
}

// pass copies for as long as allows says so.
func pass(to, from net.Conn, allows func([]byte) bool) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || !allows(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
