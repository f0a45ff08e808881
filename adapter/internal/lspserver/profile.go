package lspserver

import (
	"slices"
	"strings"
)

// A profile says how an editor behaves. What editors advertise is a poor guide to that,
// so the known ones go by name, and any other gets the cautious reading of what it says.
type profile struct {
	columns       int  // the widest message that it shows well
	versioned     bool // it refuses an edit to a version that is no longer current
	minVersion    int32
	editsOnDemand bool // it may have typing that it has not reported, except while it runs a command
	blocks        bool // it reports no change until a command has returned
	impliesEOL    bool // the final newline is an option of the buffer, not part of its text
	blockCursor   bool // a bare cursor is a range of one character
	popups        bool // a question in a pop-up takes no keystrokes
	showDocument  bool
	progress      bool
	status        bool // it asked for acp/status

	notNow        string // its reason for refusing an edit while a completion is open
	menusBreak    bool   // it takes an edit while a completion is open, and then destroys text
	menusTakeBack bool   // accepting a completion takes back the edits made since its menu opened
}

func profileOf(p *initializeParams) profile {
	can := p.Capabilities
	pr := profile{
		columns:      59,
		versioned:    can.Workspace.WorkspaceEdit.DocumentChanges,
		showDocument: can.Window.ShowDocument.Support,
		progress:     can.Window.WorkDoneProgress,
		status:       can.Experimental.ACPStatus,
	}
	switch name := strings.ToLower(p.ClientInfo.Name); {
	case name == "neovim":
		pr.versioned, pr.impliesEOL = true, true
		pr.minVersion = 1 // it takes version 0 for no version
		pr.notNow, pr.menusBreak = "completing", !can.Experimental.ACPGuardsCompletion
	case name == "helix":
		pr.showDocument, pr.blockCursor = true, true
		pr.notNow, pr.menusTakeBack = "document has changed", true // an item's preview is a version that it does not report
	case name == "eglot":
		pr.editsOnDemand, pr.blocks = true, true
	case isVSCode(name) || pr.status:
		pr.popups, pr.columns = true, 300
	}
	pr.editsOnDemand = pr.editsOnDemand || !pr.versioned
	return pr
}

func isVSCode(name string) bool {
	forks := []string{"visual studio code", "code - oss", "code-server", "openvscode server", "vscodium", "cursor", "windsurf", "positron", "kiro"}
	return slices.ContainsFunc(forks, func(fork string) bool { return strings.HasPrefix(name, fork) })
}
