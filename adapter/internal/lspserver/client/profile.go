package client

import (
	"slices"
	"strings"

	"acpbridge/adapter/internal/text"
)

// A Description is what an editor says of itself at initialize.
type Description struct {
	ClientInfo   struct{ Name string }
	Capabilities struct {
		General   struct{ PositionEncodings []text.Encoding }
		Workspace struct {
			WorkspaceEdit struct{ DocumentChanges bool }
		}
		TextDocument struct {
			CodeAction struct{ CodeActionLiteralSupport any }
		}
		Window struct {
			WorkDoneProgress bool
			ShowDocument     struct{ Support bool }
		}
		Experimental struct{ ACPStatus, ACPNotices, ACPGuardsCompletion, ACPChanges, ACPFilesChanged bool }
	}
}

// A Profile says how an editor behaves. What editors advertise is a poor guide to that,
// so the known ones go by name, and any other gets the cautious reading of what it says.
type Profile struct {
	Encoding      text.Encoding
	Versioned     bool // it refuses an edit to a version that is no longer current
	MinVersion    int32
	EditsOnDemand bool // it may have typing that it has not reported, except while it runs a command
	Blocks        bool // it reports no change until a command has returned
	ImpliesEOL    bool // the final newline is an option of the buffer, not part of its text
	BlockCursor   bool // a bare cursor is a range of one character
	Popups        bool // a question in a pop-up takes no keystrokes
	TakesLiterals bool // a code action may be more than a command
	WantsStatus   bool // it asked for acp/status
	WantsChanges  bool // it asked for acp/changes
	WantsFiles    bool // it asked for acp/filesChanged
	MenusBreak    bool // it takes an edit while a completion is open, and then destroys text
	MenusTakeBack bool // accepting a completion takes back the edits made since its menu opened

	columns        int    // the widest message that it shows well
	notNow         string // its reason for refusing an edit while a completion is open
	wantsNotices   bool   // it shows acp/notice, and fits that to its screen
	showsDocuments bool
	showsProgress  bool
}

// Profile returns how the editor is to be treated.
func (d *Description) Profile() Profile {
	can := d.Capabilities
	p := Profile{
		Encoding:       text.UTF16,
		Versioned:      can.Workspace.WorkspaceEdit.DocumentChanges,
		WantsStatus:    can.Experimental.ACPStatus,
		WantsChanges:   can.Experimental.ACPChanges,
		WantsFiles:     can.Experimental.ACPFilesChanged,
		TakesLiterals:  can.TextDocument.CodeAction.CodeActionLiteralSupport != nil,
		columns:        59,
		wantsNotices:   can.Experimental.ACPNotices,
		showsDocuments: can.Window.ShowDocument.Support,
		showsProgress:  can.Window.WorkDoneProgress,
	}
	for _, offered := range can.General.PositionEncodings {
		if offered == text.UTF8 || offered == text.UTF16 || offered == text.UTF32 {
			p.Encoding = offered
			break
		}
	}
	switch name := strings.ToLower(d.ClientInfo.Name); {
	case name == "neovim":
		p.Versioned, p.ImpliesEOL = true, true
		p.MinVersion = 1 // it takes version 0 for no version
		p.notNow, p.MenusBreak = "completing", !can.Experimental.ACPGuardsCompletion
	case name == "helix":
		p.showsDocuments, p.BlockCursor = true, true
		p.columns = 300                                          // it cuts a message at the edge of the screen
		p.notNow, p.MenusTakeBack = "document has changed", true // an item's preview is a version that it does not report
	case name == "eglot":
		p.EditsOnDemand, p.Blocks = true, true
	case isVSCode(name) || p.WantsStatus:
		p.Popups, p.columns = true, 300
	}
	p.EditsOnDemand = p.EditsOnDemand || !p.Versioned
	return p
}

func isVSCode(name string) bool {
	forks := []string{"visual studio code", "code - oss", "code-server", "openvscode server", "vscodium", "cursor", "windsurf", "positron", "kiro"}
	return slices.ContainsFunc(forks, func(fork string) bool { return strings.HasPrefix(name, fork) })
}
