package acp

import (
	"context"
	"fmt"
)

// Steer adds a prompt to the running turn, whose events then hold the answer.
// If the turn is over, the error is [ErrIdle]: give the prompt to
// [Session.Prompt] instead. It needs [Capabilities.Steer].
func (s *Session) Steer(ctx context.Context, prompt []Block) error {
	c := s.conn
	if !c.agent.Can.Steer {
		return unsupported("take a prompt during a turn")
	}
	blocks, err := c.agent.Can.wireBlocks(prompt)
	if err != nil {
		return err
	}
	s.mu.Lock()
	t := s.turn
	s.mu.Unlock()
	if t == nil {
		return ErrIdle
	}
	var answer struct {
		Outcome string `json:"outcome"`
	}
	joined := func() bool { return answer.Outcome == "injected" || answer.Outcome == "startedNewTurn" }
	err = c.call(ctx, "_session/steering", object{
		"sessionId": s.id, "prompt": blocks,
		"_meta": object{"steering": object{"idleBehavior": "promptRequired"}},
	}, exchange{answered: func(result []byte) {
		if salvage(result, &answer); joined() {
			t.emit(Event{Kind: EventSteered})
		}
	}})
	switch {
	case err != nil, joined():
		return err
	case answer.Outcome == "promptRequired":
		return ErrIdle
	default:
		return fmt.Errorf("the agent did not add the prompt to its turn; it answered %q", clip(answer.Outcome))
	}
}
