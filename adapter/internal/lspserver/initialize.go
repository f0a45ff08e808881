package lspserver

import (
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/text"
)

type initializeParams struct {
	ClientInfo            struct{ Name string }
	RootURI               string
	WorkspaceFolders      []documentRef
	InitializationOptions map[string]any
	Capabilities          struct {
		General   struct{ PositionEncodings []text.Encoding }
		Workspace struct {
			WorkspaceEdit struct{ DocumentChanges bool }
		}
		Window struct {
			WorkDoneProgress bool
			ShowDocument     struct{ Support bool }
		}
		Experimental struct{ ACPStatus, ACPGuardsCompletion bool }
	}
}

// settings are the initializationOptions. An editor may read them from the repository,
// so none of them can run a command or allow more than the user's file does.
type settings struct {
	agent, model string
	propose      bool
	ignored      []string
}

func settingsOf(options map[string]any) settings {
	var set settings
	for _, key := range slices.Sorted(maps.Keys(options)) {
		switch value, isString := options[key].(string); {
		case options[key] == nil || isString && value == "":
		case key == "agent" && isString:
			set.agent = value
		case key == "model" && isString:
			set.model = value
		case key == "edits" && value == string(config.EditsPropose):
			set.propose = true
		case key == "edits" && value == string(config.EditsApply):
		default:
			set.ignored = append(set.ignored, key)
		}
	}
	return set
}

func (s *server) initialize(p *initializeParams) (any, error) {
	if s.initialized {
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidRequest, "initialize was sent twice")
	}
	s.initialized = true
	s.profile, s.settings = profileOf(p), settingsOf(p.InitializationOptions)
	s.encoding = text.UTF16
	for _, offered := range p.Capabilities.General.PositionEncodings {
		if offered == text.UTF8 || offered == text.UTF16 || offered == text.UTF32 {
			s.encoding = offered
			break
		}
	}
	if len(p.WorkspaceFolders) == 0 {
		p.WorkspaceFolders = []documentRef{{p.RootURI}}
	}
	s.changeFolders(p.WorkspaceFolders, nil)
	s.share()
	return &protocol.InitializeResult{
		Capabilities: capabilities(s.encoding),
		ServerInfo:   protocol.ServerInfo{Name: "acp-bridge", Version: protocol.NewOptional(s.opts.Version)},
	}, nil
}

func capabilities(encoding text.Encoding) protocol.ServerCapabilities {
	return protocol.ServerCapabilities{
		PositionEncoding: protocol.PositionEncodingKind(encoding),
		TextDocumentSync: &protocol.TextDocumentSyncOptions{
			OpenClose: new(true),
			Change:    new(protocol.TextDocumentSyncKindIncremental),
			Save:      &protocol.SaveOptions{IncludeText: new(true)},
		},
		HoverProvider:          protocol.Boolean(true),
		CodeActionProvider:     &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{quickFix, rewrite}},
		ExecuteCommandProvider: protocol.ExecuteCommandOptions{Commands: slices.Sorted(maps.Keys(commands()))},
		Workspace: &protocol.WorkspaceOptions{
			WorkspaceFolders: &protocol.WorkspaceFoldersServerCapabilities{Supported: new(true), ChangeNotifications: protocol.Boolean(true)},
			FileOperations: &protocol.FileOperationOptions{DidRename: protocol.FileOperationRegistrationOptions{
				Filters: []protocol.FileOperationFilter{{Pattern: protocol.FileOperationPattern{Glob: "**/*"}}},
			}},
		},
	}
}

// share lets other processes reach the buffers until the server shuts down.
func (s *server) share() {
	if s.opts.Share == nil {
		return
	}
	link, err := s.opts.Share(view{s: s})
	if err != nil {
		s.log.Warn("other processes will not see this editor's buffers", "error", err)
		return
	}
	closeLink := func() {
		<-s.ctx.Done()
		link.Close()
	}
	if !s.workers.start(closeLink) {
		closeLink()
	}
}

// greet sends what has to wait until the editor knows that the server is up.
func (s *server) greet() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range s.settings.ignored {
		s.tell(protocol.MessageTypeWarning, "acp: option "+key+` ignored; use agent, model or edits = "propose"`)
	}
	s.sendIdle()
	for _, dir := range s.folders {
		s.visit(s.placeOf(&buffer{path: filepath.Join(dir, "file")}))
	}
}
