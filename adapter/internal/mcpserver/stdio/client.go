package stdio

import (
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// A clientSession is where mcp-go keeps what `initialize` said.
type clientSession struct {
	notifications chan mcp.JSONRPCNotification

	mu       sync.Mutex
	info     mcp.Implementation
	caps     mcp.ClientCapabilities
	revision string
}

func (*clientSession) Initialize()       {}
func (*clientSession) Initialized() bool { return true }
func (*clientSession) SessionID() string { return "stdio" }

func (s *clientSession) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notifications }

func (s *clientSession) GetClientInfo() mcp.Implementation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.info
}

func (s *clientSession) SetClientInfo(info mcp.Implementation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.info = info
}

func (s *clientSession) GetClientCapabilities() mcp.ClientCapabilities {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.caps
}

func (s *clientSession) SetClientCapabilities(caps mcp.ClientCapabilities) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.caps = caps
}

func (s *clientSession) SetProtocolVersion(revision string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revision = revision
}

func (s *clientSession) sendsBatches() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision == batchRevision
}
