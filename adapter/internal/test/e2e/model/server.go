//go:build e2e

package model

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A Server is the model, on a loopback port.
type Server struct {
	URL string

	t        testing.TB
	mu       sync.Mutex
	requests []Request
	gates    map[string]*gate
}

// A Request is what an agent sent while playing a script.
type Request struct {
	Model, Effort string
	Images        int      // in the whole conversation
	Results       []string // of the turn's tool calls so far
}

type gate struct {
	reached bool
	opened  context.Context
	open    context.CancelFunc
}

// An api is one vendor's wire format.
type api interface {
	parse(path string, body []byte) (*conversation, error)
	stream(r reply, send func(event any))
	// whole is a reply that is not streamed; agents ask for one only on the side.
	whole(r reply, text string) object
}

type object = map[string]any

// Start runs a server until the test ends.
func Start(tb testing.TB) *Server {
	s := &Server{t: tb, gates: map[string]*gate{}}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Requests returns the scripted requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Open lets scripts pass the [Gate] of that name, now and later.
func (s *Server) Open(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate(name).open()
}

// Reached reports whether a script has come to the [Gate] of that name.
func (s *Server) Reached(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gate(name).reached
}

// gate needs s.mu.
func (s *Server) gate(name string) *gate {
	if s.gates[name] == nil {
		opened, open := context.WithCancel(context.Background())
		s.gates[name] = &gate{opened: opened, open: open}
	}
	return s.gates[name]
}

func (s *Server) pass(ctx context.Context, name string) {
	s.mu.Lock()
	g := s.gate(name)
	g.reached = true
	s.mu.Unlock()
	select {
	case <-g.opened.Done():
	case <-ctx.Done():
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path[strings.LastIndexAny(r.URL.Path, "/:")+1:] {
	case "messages":
		s.converse(w, r, anthropic{})
	case "responses":
		s.converse(w, r, responses{})
	case "completions":
		s.converse(w, r, chat{})
	case "generateContent", "streamGenerateContent":
		s.converse(w, r, gemini{})
	case "count_tokens", "countTokens":
		respond(w, http.StatusOK, object{"input_tokens": InputTokens, "totalTokens": InputTokens})
	default:
		refuse(w, http.StatusNotFound, "not mocked")
	}
}

func (s *Server) converse(w http.ResponseWriter, r *http.Request, api api) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost {
		refuse(w, http.StatusNotFound, "not mocked")
		return
	}
	c, err := api.parse(r.URL.Path, body)
	if err != nil {
		s.t.Errorf("the model cannot read a request to %s: %v", r.URL.Path, err)
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	reply := s.decide(r.Context(), c)
	reply.id, reply.model = rand.Text(), c.model
	switch {
	case reply.failure != 0:
		refuse(w, reply.failure, "scripted failure")
	case c.stream:
		w.Header().Set("Content-Type", "text/event-stream")
		api.stream(reply, func(event any) { send(w, event) })
	case reply.call != nil:
		refuse(w, http.StatusBadRequest, "tool calls are only streamed")
	default:
		respond(w, http.StatusOK, api.whole(reply, strings.Join(slices.Collect(reply.chunks), "")))
	}
}

func (s *Server) decide(ctx context.Context, c *conversation) reply {
	steps, turn := c.turn()
	if turn == nil {
		return aside(c)
	}
	request := Request{Model: c.model, Effort: c.effort}
	for _, m := range c.messages {
		request.Images += m.images
	}
	for _, m := range turn {
		if m.role == roleResult {
			request.Results = append(request.Results, m.text)
		}
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	s.mu.Unlock()

	step, gates := next(steps, len(request.Results))
	for _, name := range gates {
		s.pass(ctx, name)
	}
	return play(ctx, step, c, request.Results)
}

// send writes one server-sent event, which is an object or bare text. An agent is free to hang up.
func send(w http.ResponseWriter, event any) {
	if fields, ok := event.(object); ok {
		if name, ok := fields["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		event = encode(fields)
	}
	fmt.Fprintf(w, "data: %s\n\n", event)
	_ = http.NewResponseController(w).Flush()
}

func respond(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(body))
}

func refuse(w http.ResponseWriter, status int, message string) {
	respond(w, status, object{"type": "error", "error": object{"code": status, "type": "api_error", "message": message}})
}

// encode is for values that came from JSON or from this package, which always encode.
func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
