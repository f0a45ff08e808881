package workspace

import (
	vocabulary "acpbridge/adapter/internal/change"
	"acpbridge/adapter/internal/editor"
)

// Names that have moved to the packages change and editor.
type (
	State  = vocabulary.State
	Kind   = vocabulary.Kind
	Target = vocabulary.Target
	Change = vocabulary.File
	Report = vocabulary.Report
	Buffer = editor.Buffer
	Editor = editor.Editor
	Edit   = editor.Edit
	Edited = editor.Edited
)

// Names that have moved to the package change.
const (
	Applied     = vocabulary.Applied
	Unconfirmed = vocabulary.Unconfirmed
	Held        = vocabulary.Held
	Conflict    = vocabulary.Conflict
	Discarded   = vocabulary.Discarded
	Undone      = vocabulary.Undone
	Modified    = vocabulary.Modified
	Created     = vocabulary.Created
	Deleted     = vocabulary.Deleted
	Renamed     = vocabulary.Renamed
	ModeChanged = vocabulary.ModeChanged
	ToDisk      = vocabulary.ToDisk
	ToBuffer    = vocabulary.ToBuffer
)
