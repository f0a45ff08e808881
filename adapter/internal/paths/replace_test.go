package paths

import "testing"

func TestReplaceKeepsTheSpellingOfAWindowsPath(t *testing.T) {
	for _, test := range []struct{ from, to, text, want string }{
		{`C:\copy\app`, `D:\app`, `see C:\copy\app\a.go.`, `see D:\app\a.go.`},
		{`C:\copy\app`, `D:\app`, `c:\copy\app C:/copy/app/a c:/copy/app`, `d:\app D:/app/a d:/app`},
		{`C:\copy\app`, `D:\app`, `{"dir":"C:\\copy\\app\\lib"}`, `{"dir":"D:\\app\\lib"}`},
		{`C:\copy\app`, `D:\app`, `PATH="/c/copy/app/bin"`, `PATH="/d/app/bin"`},
		{`C:\copy\app`, `D:\app`, `file:///C:/copy/app/a file:///c%3A/copy/app/a`, `file:///D:/app/a file:///d%3A/app/a`},
		{`C:\copy\app`, `D:\app`, `C:\copy\apple /etc/c/copy/app`, `C:\copy\apple /etc/c/copy/app`},
		{`C:\copy\app`, `\\host\share\app`, `C:\copy\app C:/copy/app`, `\\host\share\app //host/share/app`},
		{`\\host\share\app`, `C:\copy\app`, `\\host\share\app "\\\\host\\share\\app"`, `C:\copy\app "C:\\copy\\app"`},
		{`\\host\app`, `\\host\app\.cache\app`, `\\host\app\a`, `\\host\app\.cache\app\a`},
		{`C:\copy`, `D:`, `C:\copy\lib /c/copy/lib`, `D:\lib /d/lib`},
		{`/a\b`, `/c`, `/a\b /a/b`, `/c /a/b`},
	} {
		if got := Replace(test.text, test.from, test.to); got != test.want {
			t.Errorf("from %s to %s in %s: got %s, want %s", test.from, test.to, test.text, got, test.want)
		}
	}
}
