package conform

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	messages := []struct {
		line string
		ok   bool
	}{
		{`-> {"id":1,"method":"session/new","params":{"cwd":"/w","mcpServers":[]}}`, true},
		{`<- {"id":1,"method":"fs/read_text_file","params":{"sessionId":"s","path":"/a"}}`, true},
		{`<- {"id":1,"result":{"sessionId":"s"}}`, true},
		{`-> {"id":1,"result":{"content":""}}`, true},
		{`-> {"id":1,"result":{"text":""}}`, false},
		{`-> {"id":9,"result":{}}`, false},
		{`-> {"id":1,"error":{"code":-32002,"message":"gone"}}`, true},
		{`-> {"id":1,"error":{"message":"no code"}}`, false},
		{`-> {"id":2,"method":"session/new","params":{"cwd":"/w","mcpServers":null}}`, false},
		{`-> {"id":3,"method":"session/cancel","params":{"sessionId":"s"}}`, false},
		{`-> {"id":4,"method":"fs/read_text_file","params":{"sessionId":"s","path":"/a"}}`, false},
		{`<- {"id":2,"method":"fs/readTextFile","params":{"sessionId":"s","path":"/a"}}`, false},
		{`-> {"method":"$/cancel_request","params":{"requestId":1}}`, true},
		{`<- {"method":"$/cancel_request","params":{"requestId":1}}`, true},
		{`<- {"method":"_vendor/thing"}`, true},
		{`<- {`, false},
		{`<! a banner`, true},
	}
	var lines []string
	for _, m := range messages {
		lines = append(lines, strings.Replace(m.line, "{", `{"jsonrpc":"2.0",`, 1))
	}
	violations, err := Check(strings.Join(lines, "\n"))
	if err != nil {
		t.Fatal(err)
	}
	found := map[int]error{}
	for _, v := range violations {
		found[v.Line] = v.Err
		if v.ByClient != strings.HasPrefix(lines[v.Line], "->") {
			t.Errorf("%s: the wrong side is blamed", lines[v.Line])
		}
	}
	for i, m := range messages {
		if (found[i] == nil) != m.ok {
			t.Errorf("%s: got %v", m.line, found[i])
		}
	}
}
