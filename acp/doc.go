// Package acp is a client for versions 1 and 2 of the Agent Client Protocol, which
// coding agents speak on their standard input and output.
//
// [Connect] takes the pipes of an agent that the caller has started.
// [Conn.NewSession] opens a conversation, and [Session.Prompt] runs one turn of
// it: progress arrives as [Event] values, and the turn ends with an [Outcome].
// What the agent asks of the client goes to the handlers in [Client], and what
// it does between turns to [Client.Background].
//
// # Tolerance
//
// Agents differ from the specification and from each other, and the package
// hides that. It finds messages among other output, skips repeated answers,
// reads past fields of the wrong type, and accepts invalid UTF-8. Settings,
// commands, their output and token usage look the same whichever way an agent
// reports them, and in either version. A message that the package does not
// know becomes an [EventUnknown].
//
// # Limits
//
// No call waits for the agent to read, and memory stays bounded whatever the
// agent does. A message over [MaxMessage] ends the connection, as does leaving
// twice that much, or 16,384 messages, unread. Beyond 256 unanswered requests,
// further ones are refused. A turn remembers its latest 1,024 tool calls.
package acp
