// Package conform checks ACP traffic against the published schema.
//
// The schema is read from the module github.com/coder/acp-go-sdk, so the
// package works in tests of a module that requires it.
package conform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Violation is a message that the schema does not allow.
type Violation struct {
	Line     int  // from 0
	ByClient bool // or else by the agent
	Err      error
}

// Check returns the violations of version 1 in traffic as package acptest records it.
// Extension methods, which start with an underscore, are allowed, and so is
// session/set_model: the schema has dropped it, but agents have not.
func Check(traffic string) ([]Violation, error) {
	schemas, err := published()
	if err != nil {
		return nil, err
	}
	return schemas.checkAll(traffic), nil
}

// CheckAgainst is like [Check], with the schema in a file. That for version 2 is
// in no Go module; the npm package @agentclientprotocol/sdk has it.
func CheckAgainst(schemaFile, traffic string) ([]Violation, error) {
	schemas, err := compile(schemaFile)
	if err != nil {
		return nil, err
	}
	return schemas.checkAll(traffic), nil
}

func (s *schemas) checkAll(traffic string) []Violation {
	var violations []Violation
	asked := map[request]string{}
	for i, line := range strings.Split(traffic, "\n") {
		arrow, text, _ := strings.Cut(line, " ")
		if byClient := arrow == "->"; byClient || arrow == "<-" {
			if err := s.check(text, byClient, asked); err != nil {
				violations = append(violations, Violation{i, byClient, err})
			}
		}
	}
	return violations
}

type request struct {
	byClient bool
	id       string
}

// A part is the params or result of a method, as one side sends it.
type part struct {
	method   string
	byClient bool
	kind     string // Request, Notification or Response
}

type schemas struct {
	parts   map[part]*jsonschema.Schema
	failure *jsonschema.Schema
}

func (s *schemas) check(text string, byClient bool, asked map[request]string) error {
	var m struct {
		JSONRPC, Method           string
		ID, Params, Result, Error json.RawMessage
	}
	if err := json.Unmarshal([]byte(text), &m); err != nil {
		return err
	}
	if m.JSONRPC != "2.0" {
		return errors.New("not JSON-RPC 2.0")
	}
	p, body := part{m.Method, byClient, "Notification"}, m.Params
	switch {
	case m.Error != nil:
		return validate(s.failure, m.Error)
	case m.Method == "":
		p, body = part{asked[request{!byClient, string(m.ID)}], byClient, "Response"}, m.Result
	case m.ID != nil:
		p.kind = "Request"
		asked[request{byClient, string(m.ID)}] = m.Method
	}
	if strings.HasPrefix(p.method, "_") || p.method == "session/set_model" {
		return nil
	}
	if s.parts[p] == nil {
		return fmt.Errorf("the schema has no such %s: %q", strings.ToLower(p.kind), p.method)
	}
	return validate(s.parts[p], body)
}

func validate(schema *jsonschema.Schema, data []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

var published = sync.OnceValues(func() (*schemas, error) {
	if file := os.Getenv("ACP_SCHEMA"); file != "" { // for a system without Go
		return compile(filepath.Clean(file))
	}
	out, err := exec.Command("go", "mod", "download", "-json", "github.com/coder/acp-go-sdk").Output()
	var module struct{ Dir string }
	if err := errors.Join(err, json.Unmarshal(out, &module)); err != nil {
		return nil, fmt.Errorf("finding the module with the schema: %w\n%s", err, out)
	}
	return compile(filepath.Join(module.Dir, "schema", "schema.json"))
})

func compile(file string) (*schemas, error) {
	data, err := os.ReadFile(file)
	var index struct {
		Defs map[string]struct {
			Method string `json:"x-method"`
			Server string `json:"x-side"` // the side that serves the method
		} `json:"$defs"`
	}
	if err := errors.Join(err, json.Unmarshal(data, &index)); err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	s := &schemas{parts: map[part]*jsonschema.Schema{}}
	for name, def := range index.Defs {
		for _, kind := range []string{"Request", "Notification", "Response"} {
			if def.Method == "" || !strings.HasSuffix(name, kind) {
				continue
			}
			schema, err := compiler.Compile(file + "#/$defs/" + name)
			if err != nil {
				return nil, err
			}
			byClient := (def.Server == "client") == (kind == "Response")
			s.parts[part{def.Method, byClient, kind}] = schema
			if def.Server == "protocol" {
				s.parts[part{def.Method, !byClient, kind}] = schema
			}
		}
	}
	s.failure, err = compiler.Compile(file + "#/$defs/Error")
	return s, err
}
