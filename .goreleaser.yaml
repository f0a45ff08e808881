# A snapshot, with no tag and no upload: goreleaser release --snapshot --clean
version: 2
project_name: acp-bridge

builds:
  - &program
    id: acp-mcp
    main: ./cmd/acp-mcp
    binary: acp-mcp
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X acpbridge/adapter.stampedVersion={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # A second copy, since neither a zip file nor Windows can be counted on for links.
  - <<: *program
    id: acp-lsp
    main: ./cmd/acp-lsp
    binary: acp-lsp

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README.md
      - docs
      - editors/helix
      - editors/neovim

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}-snapshot.{{ .ShortCommit }}"
