//go:build e2e

package harness

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sourcegraph/conc"
)

// A Relay stands for the network between two machines, on loopback. It can delay, cut and drop.
type Relay struct {
	Sent, Received atomic.Int64 // bytes to the server, and from it

	listener net.Listener
	target   string
	delay    atomic.Int64 // each way, in nanoseconds
	tasks    conc.WaitGroup

	mu       sync.Mutex
	lines    map[*line]bool
	isDown   bool
	cutAfter [2]int64 // the values of Sent and Received at which all is cut; 0 for never
}

type line struct {
	client, server net.Conn
	silent         atomic.Bool
}

// startRelay leads to its own port at another loopback address, which nobody else can take meanwhile.
func startRelay(tb testing.TB, roundTrip time.Duration) *Relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	target := fmt.Sprint("127.0.0.2:", listener.Addr().(*net.TCPAddr).Port)
	r := &Relay{listener: listener, target: target, lines: map[*line]bool{}}
	r.SetRoundTrip(roundTrip)
	r.tasks.Go(r.accept)
	tb.Cleanup(func() {
		listener.Close()
		r.SetDown(true)
		r.tasks.Wait()
	})
	return r
}

// SetRoundTrip changes the time that the network adds, for the present connections too.
func (r *Relay) SetRoundTrip(d time.Duration) { r.delay.Store(int64(d / 2)) }

func (r *Relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.mu.Lock()
		if server, err := net.Dial("tcp", r.target); err != nil {
			client.Close()
		} else if l := (&line{client: client, server: server}); r.isDown {
			l.cut()
		} else {
			r.lines[l] = true
			r.tasks.Go(func() { r.carry(l, 0, client, server) })
			r.tasks.Go(func() { r.carry(l, 1, server, client) })
		}
		r.mu.Unlock()
	}
}

func (l *line) cut() {
	l.client.Close()
	l.server.Close()
}

// carry delays each byte by the same time, and so leaves the bandwidth as it is.
func (r *Relay) carry(l *line, direction int, from, to net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 4096)
	r.tasks.Go(func() {
		for p := range packets {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // The other direction sees a closed connection too.
		}
		if !l.silent.Load() {
			l.cut()
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.lines, l)
		}
	})
	defer close(packets)
	for buffer := make([]byte, 256<<10); ; {
		n, err := from.Read(buffer)
		if err != nil || r.count(direction, n) {
			return
		}
		if !l.silent.Load() {
			packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(time.Duration(r.delay.Load()))}
		}
	}
}

// count reports whether these bytes have taken the network down.
func (r *Relay) count(direction, n int) bool {
	total := [2]*atomic.Int64{&r.Sent, &r.Received}[direction].Add(int64(n))
	r.mu.Lock()
	limit := r.cutAfter[direction]
	r.mu.Unlock()
	if limit == 0 || total < limit {
		return false
	}
	r.SetDown(true)
	return true
}

// DownAfter takes the network down once so many more bytes have gone one way. Zero is no limit.
func (r *Relay) DownAfter(sent, received int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if sent > 0 {
		r.cutAfter[0] = r.Sent.Load() + sent
	}
	if received > 0 {
		r.cutAfter[1] = r.Received.Load() + received
	}
}

// SetDown cuts every connection and refuses new ones, or takes new ones again.
func (r *Relay) SetDown(down bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isDown, r.cutAfter = down, [2]int64{}
	if down {
		for l := range r.lines {
			l.cut()
		}
	}
}

// CutOne cuts any one connection, and reports whether there was one.
func (r *Relay) CutOne() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range r.lines {
		l.cut()
		delete(r.lines, l)
		return true
	}
	return false
}

// Silence makes the present connections drop everything, their end included.
func (r *Relay) Silence() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range r.lines {
		l.silent.Store(true)
	}
}
