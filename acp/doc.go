// Package acp is a client for version 1 of the Agent Client Protocol, which
// coding agents speak on their standard input and output.
//
// [Connect] takes the pipes of an agent that the caller has started.
// [Conn.NewSession] opens a conversation, and [Session.Prompt] runs one turn of
// it: progress arrives as [Event] values, and the turn ends with an [Outcome].
// What the agent asks of the client goes to the handlers in [Client].
//
// # Tolerance
//
// Agents differ from the specification and from each other, and the package
// hides that. It skips banners, blank lines, unknown updates, vendor
// notifications and repeated answers, reads past fields of the wrong type, and
// accepts invalid UTF-8. Settings and token usage look the same whichever way
// an agent reports them.
//
// # Limits
//
// No call waits for the agent to read, and memory stays bounded whatever the
// agent does. A message over [MaxMessage] ends the connection, as does leaving
// twice that much, or 16,384 messages, unread. Beyond 256 unanswered requests,
// further ones are refused. A turn remembers its latest 1,024 tool calls.
package acp
