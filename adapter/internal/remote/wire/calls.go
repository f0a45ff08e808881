package wire

import (
	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/remote/tree"
	"acpbridge/sandbox"
)

// An Op names a call.
type Op byte

// The calls, each with its request and its reply.
const (
	OpInspect Op = iota + 1 // nothing; Inspection
	OpOpen                  // Open; Opened, then the index unless it is the near end's
	OpPush                  // Transfer, then the changes; Pushed
	OpSetup                 // Setup; sandbox.TerminalOutput
	OpPull                  // Transfer; frames of the changes, then Pulled
	OpWatch                 // nothing; nothing, once the mirror may have changed since the last pull
	OpRelease               // Transfer; nothing
	OpRead                  // File; File
	OpWrite                 // File; nothing
	OpStart                 // Launch, then the input; Started, then frames of output, then sandbox.Exit
	OpStop                  // Stop; nothing
	OpLogin                 // Login, then the input; frames of output, then sandbox.Exit

	OpTerminalCreate  // Terminal; its id
	OpTerminalOutput  // Terminal; TerminalOutput
	OpTerminalWait    // Terminal; sandbox.Exit
	OpTerminalKill    // Terminal; nothing
	OpTerminalRelease // Terminal; nothing
	OpTerminalKillAll // Terminal; nothing
)

// None is a reply that only says that the call succeeded.
type None struct{}

// A Launch says how to run something for an agent.
type Launch struct {
	Agent     config.PortableAgent
	Contain   config.Contain
	Dir       string // in the mirror's tree, or "" for an empty directory outside any session
	NoBrowser bool
}

// An Inspection says what the far machine has.
type Inspection struct {
	Git                string // its version, or "" if there is none
	ContainmentProblem string // "" if there is none
	CacheProblem       string // likewise, with the directory for mirrors
}

// Open claims a far mirror for a session.
type Open struct {
	Session   string
	Workspace string // a digest, which successive sessions share
	Slot      int    // the mirror that the near end last used
	Layout    tree.Layout
	Version   string // of the near end's index
	Collect   bool   // a turn's work is to be fetched, so only the session's own mirror will do
}

// Opened describes the mirror.
type Opened struct {
	Slot    int
	Base    string // its absolute path, with slashes
	Version string
	Setup   string // the setup command that has run in it
}

// A Transfer starts from the index of this version.
type Transfer struct {
	Version string
	Ignore  tree.Ignore // of a push; it holds for the pulls that follow
	Launch  Launch      `json:",omitzero"` // of a push: how git may be run in the mirror
	Whole   bool        // of a pull: no file may build on the near end's
}

// Pushed lists what the agent had written since the last pull, and the push has replaced.
type Pushed struct{ Overwritten []string }

// Pulled lists what stays at the far end, by names in the tree.
type Pulled struct {
	Ignored   []string // and new since the last pull
	WorkTrees []string // linked ones that are new, by git's names for them
	Skipped   []string
}

// Setup runs a line of shell in the mirror.
type Setup struct {
	Launch
	Command string
}

// A File is one in the mirror's tree.
type File struct {
	Name string
	Data []byte
}

// Started describes an agent's process.
type Started struct {
	ID        int
	Program   string
	Dir, Home string
	Contained bool
	Withheld  []string
	Keys      []string // the variables of its key login that it has
}

// Stop ends a process, its tree and its terminals.
type Stop struct {
	ID     int
	AtOnce bool
}

// Login runs an agent's command for a person.
type Login struct {
	Agent         config.PortableAgent
	Args, Env     []string
	Width, Height int // of the terminal that it gets, if they are not zero
}

// A Terminal is one of a process's, or the command for a new one.
type Terminal struct {
	Process int
	ID      string
	Command sandbox.TerminalCommand
}

// TerminalOutput has the text as bytes, which JSON does not inflate sixfold.
type TerminalOutput struct {
	Text      []byte
	Truncated bool
	Exit      *sandbox.Exit
}
