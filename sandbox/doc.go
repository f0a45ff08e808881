// Package sandbox limits what a coding agent can reach and makes sure that it
// leaves nothing running.
//
//   - [Root] confines file access to one directory.
//   - [FilterEnv] withholds secrets from an environment.
//   - [Start] runs a process tree that ends when this process does, however
//     that happens. A program that uses it must call [Init] first.
//   - [Terminals] runs commands for an agent and keeps their output.
//   - [Container] runs either of those inside bubblewrap, on Linux.
//   - [Snapshot] tells when a process no longer has the files that it was given.
//   - [Rules] judges a command by its shell syntax.
//
// These guard against accidents. They do not hold a hostile program.
package sandbox
