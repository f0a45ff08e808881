package lspserver

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"acpbridge/adapter/internal/config"
	"acpbridge/adapter/internal/lspserver/action"
	"acpbridge/adapter/internal/lspserver/buffers"
	"acpbridge/adapter/internal/lspserver/chat"
	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/lspserver/conversation"
	"acpbridge/adapter/internal/lspserver/project"
	"acpbridge/adapter/internal/lspserver/review"
)

type initializeParams struct {
	client.Description
	ProcessID             int
	RootURI               string
	WorkspaceFolders      []buffers.Ref
	InitializationOptions map[string]any
}

func settingsOf(options map[string]any) (set project.Settings, ignored []string) {
	for _, key := range slices.Sorted(maps.Keys(options)) {
		switch value, isString := options[key].(string); {
		case options[key] == nil || isString && value == "":
		case key == "agent" && isString:
			set.Agent = value
		case key == "model" && isString:
			set.Model = value
		case key == "edits" && value == string(config.EditsPropose):
			set.Propose = true
		case key == "edits" && value == string(config.EditsApply):
		case key == "marks" && (options[key] == true || options[key] == false):
		default:
			ignored = append(ignored, key)
		}
	}
	return set, ignored
}

func (s *server) initialize(_ context.Context, p *initializeParams) (any, error) {
	if s.buffers != nil {
		return nil, jsonrpc2.Errorf(jsonrpc2.InvalidRequest, "initialize was sent twice")
	}
	settings, ignored := settingsOf(p.InitializationOptions)
	s.client.Profile, s.ignored = p.Profile(), ignored
	s.buffers = buffers.NewStore(s.client, s.timing, s.pages.dir)
	s.projects = project.NewFinder(s.opts.Config, buffers.RealPath(s.opts.Config.Dirs.Home), settings)
	s.review = review.NewTracker(s.opts.Pool, s.client, s.buffers, p.InitializationOptions["marks"] == false)
	s.conversations = conversation.NewList(s.opts.Pool, s.client, s.buffers, s.projects, s.review, s.showTurn)
	s.chats = chat.NewSet(chat.Parts{Pool: s.opts.Pool, Client: s.client, Buffers: s.buffers, Projects: s.projects, Turns: s.conversations},
		filepath.Join(buffers.RealPath(s.opts.Config.Dirs.State), "conversations"))
	if len(p.WorkspaceFolders) == 0 {
		p.WorkspaceFolders = []buffers.Ref{{URI: p.RootURI}}
	}
	for _, folder := range p.WorkspaceFolders {
		s.projects.AddFolder(buffers.FilePath(folder.URI))
	}
	s.share()
	s.endWith(p.ProcessID)
	return &protocol.InitializeResult{
		Capabilities: capabilities(s.client.Profile),
		ServerInfo:   protocol.ServerInfo{Name: "acp-bridge", Version: protocol.NewOptional(s.opts.Version)},
	}, nil
}

func capabilities(p client.Profile) protocol.ServerCapabilities {
	var actions protocol.CodeActionProvider = protocol.Boolean(true)
	if p.TakesLiterals {
		actions = &protocol.CodeActionOptions{CodeActionKinds: []protocol.CodeActionKind{action.QuickFix, action.Rewrite}}
	}
	return protocol.ServerCapabilities{
		PositionEncoding: protocol.PositionEncodingKind(p.Encoding),
		TextDocumentSync: &protocol.TextDocumentSyncOptions{
			OpenClose: new(true),
			Change:    new(protocol.TextDocumentSyncKindIncremental),
			Save:      &protocol.SaveOptions{IncludeText: new(true)},
		},
		HoverProvider:          protocol.Boolean(true),
		DefinitionProvider:     protocol.Boolean(true),
		FoldingRangeProvider:   protocol.Boolean(true),
		CompletionProvider:     &protocol.CompletionOptions{TriggerCharacters: []string{"@", "/", " "}},
		CodeLensProvider:       &protocol.CodeLensOptions{},
		CodeActionProvider:     actions,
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
	link, err := s.opts.Share(s.buffers.View(""))
	if err != nil {
		s.client.Log.Warn("other processes will not see this editor's buffers", "error", err)
		return
	}
	closeLink := func() {
		<-s.client.Context().Done()
		link.Close()
	}
	if !s.client.Go(closeLink) {
		closeLink()
	}
}

// endWith ends the server with the editor's process, whose children may keep the pipes open.
func (s *server) endWith(pid int) {
	if s.opts.WhileAlive == nil {
		return
	}
	s.client.HangUpAfter(func(ctx context.Context) (context.Context, func()) { return s.opts.WhileAlive(ctx, pid) })
}

// greet sends what has to wait until the editor knows that the server is up.
func (s *server) greet() {
	for _, key := range s.ignored {
		s.client.Tell(client.Warning, "acp: option "+key+` ignored; use agent, model, edits or marks`)
	}
	s.sendIdle(project.Place{})
	s.chats.ExpireSoon()
	for _, dir := range s.projects.Folders() {
		s.conversations.Visit(s.projects.PlaceIn(dir))
	}
}

type foldersParams struct {
	Event struct{ Added, Removed []buffers.Ref }
}

func (s *server) didChangeFolders(p *foldersParams) {
	for _, folder := range p.Event.Removed {
		s.projects.RemoveFolder(buffers.FilePath(folder.URI))
	}
	for _, folder := range p.Event.Added {
		s.projects.AddFolder(buffers.FilePath(folder.URI))
	}
}
