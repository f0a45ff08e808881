package conversation

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"acpbridge/adapter/internal/change"
)

// methodFilesChanged is a notification of our own, for a client with the experimental capability acpFilesChanged.
// Its parameters are those of workspace/didChangeWatchedFiles, for the editor's other language servers.
const methodFilesChanged = "acp/filesChanged"

// announceFiles tells the editor of those among some changes that were made, or taken back, on the disk.
func (l *List) announceFiles(c *Conversation, files change.Set) {
	if !l.client.WantsFiles {
		return
	}
	events := map[string]protocol.FileChangeType{}
	for _, f := range files {
		if f.Target != change.ToDisk {
			continue
		}
		for _, name := range slices.Compact([]string{cmp.Or(f.From, f.Path), f.Path}) {
			path := filepath.Join(cmp.Or(c.Place.Dir, filepath.Dir(c.Place.File)), name)
			switch _, err := os.Lstat(path); {
			case err != nil:
				events[path] = protocol.FileChangeTypeDeleted
			case f.Kind == change.Modified || f.Kind == change.ModeChanged:
				events[path] = protocol.FileChangeTypeChanged
			default:
				events[path] = protocol.FileChangeTypeCreated
			}
		}
	}
	var params protocol.DidChangeWatchedFilesParams
	for _, path := range slices.Sorted(maps.Keys(events)) {
		params.Changes = append(params.Changes, protocol.FileEvent{URI: uri.File(path), Type: events[path]})
	}
	if len(events) > 0 {
		l.client.Notify(methodFilesChanged, &params)
	}
}
