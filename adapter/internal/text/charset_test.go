package text_test

import (
	"errors"
	"strings"
	"testing"

	"acpbridge/adapter/internal/text"
)

// Words in Shift-JIS. The second byte of the first is a backslash, and the last two decode alike.
const (
	display = "\x95\x5c\x8e\xa6"
	long    = "\x82\xa0\x82\xa2\x82\xa4"
	yes     = "\x82\xcd\x82\xa2"
	love    = "\x82\xa0\x82\xa2"
	blue    = "\x82\xa0\x82\xa8"
)

func perByte(s string) string { return string([]rune(s)) }

func perRun(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

func TestKeepBytesRestoresWhatADecoderReplaced(t *testing.T) {
	decoders := map[string]func(string) string{
		"per byte": perByte, "per run": perRun,
		"seven per run": func(s string) string { return strings.ToValidUTF8(s, strings.Repeat("\ufffd", 7)) },
	}
	for _, tt := range []struct{ name, base, meant string }{
		{"changed line", "a = 1 # " + display + "\n", "a = 2 # " + display + "\n"},
		{"other line", "# " + love + "\n# " + blue + "\na\n", "# " + love + "\n# " + blue + "\nb\n"},
		{"valid by chance", "a = 1 # " + yes + "\n", "a = 2 # " + yes + "\n"},
		{"changed neighbours", "a = 1 # " + love + "\nb = 2 # " + blue + "\n", "a = 2 # " + love + "\nb = 3 # " + blue + "\n"},
		{"changed and swapped", "a = 1 # " + love + "\nb = 1 # " + blue + "\n", "b = 2 # " + blue + "\na = 2 # " + love + "\n"},
		{"changed in two sections", "n = 1 # " + love + "\n[b]\nn = 1 # " + blue + "\n", "n = 2 # " + love + "\n[b]\nn = 2 # " + blue + "\n"},
		{"two words in a line", "f('" + love + "', '" + blue + "')\n", "g('" + love + "', '" + blue + "', 1)\n"},
		{"moved", "a # " + love + "\n1\n2\nb # " + blue + "\n", "b # " + blue + "\n1\n2\na # " + love + "\n"},
		{"copied", "# " + display + "\na\n", "# " + display + "\na\n# " + display + "\nb\n"},
		{"indented", "# " + love + "\na\n", "if x:\n  # " + love + "\n  a\n"},
		{"CRLF", "a = 1 # " + display + "\r\nb\r\n", "a = 2 # " + display + "\r\nb\r\n"},
		{"beside a true U+FFFD", "x = '\ufffd'\ncaf\xe9 = 1\n", "x = '\ufffd'\ncaf\xe9 = 2\n"},
	} {
		for name, decode := range decoders {
			result := strings.ReplaceAll(decode(tt.meant), "\r", "")
			if got, err := text.KeepBytes(tt.base, result); got != tt.meant || err != nil {
				t.Errorf("%s, %s: got %q, %v; want %q", tt.name, name, got, err, tt.meant)
			}
		}
	}
}

func TestKeepBytesTellsLinesApartByTheirCount(t *testing.T) {
	// Python and JavaScript write one U+FFFD for the two bytes E3 81.
	base := "# \xe3\x81\xe3\x81\xe3\x81\na\n# " + love + "\nb\n"
	if got, err := text.KeepBytes(base, "# \ufffd\ufffd\ufffd\nb\n"); got != "# \xe3\x81\xe3\x81\xe3\x81\nb\n" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestKeepBytesSaysWhyToHold(t *testing.T) {
	const wide = "\xff\xfea\x00\n\x00"
	sjis := "a = 1 # " + display + "\nb = 1 # " + long + "\n"
	for _, tt := range []struct {
		name, base, result string
		want               error
	}{
		{"either of two lines is left", "# " + love + "\n# " + blue + "\n", perByte("# " + blue + "\n"), text.ErrBytesReplaced},
		{"lines of one shape swapped", "# " + love + "\n# " + long + "\n", perByte("# " + long + "\n# " + love + "\n"), text.ErrBytesReplaced},
		{"half a character removed", "# " + display + "\n", "# \ufffd\ufffd\ufffd\n", text.ErrBytesReplaced},
		{"word edited", "caf\xe9\n", "th\ufffd\n", text.ErrBytesReplaced},
		{"bytes dropped", "caf\xe9 = 1\n", "caf = 2\n", text.ErrBytesDropped},
		{"comment dropped by the decoder", "# " + love + "\na\n", "# \nb\n", text.ErrBytesDropped},
		{"question marks", "a = 1 # " + display + "\n", "a = 2 # ?\\??\n", text.ErrBytesDropped},
		{"UTF-8 line added", sjis, sjis + "# 表示\n", text.ErrMixedEncodings},
		{"UTF-8 added by a lossy tool", sjis, perByte(sjis) + "# →\n", text.ErrMixedEncodings},
		{"UTF-8 joined to a word", "# " + love + "\n", "# " + love + "表示\n", text.ErrMixedEncodings},
		{"Latin-1 added to UTF-8", "é è\n", "é è\n\xe9\n", text.ErrMixedEncodings},
		{"to UTF-8", sjis, "a = 2 # 表示\nb = 1 # あいう\n", text.ErrTranscoded},
		{"from UTF-8", "café\n", "caf\xe9\n", text.ErrTranscoded},
		{"from UTF-16", wide, "b\n", text.ErrTranscoded},
		{"to UTF-16", "b\n", wide, text.ErrTranscoded},
		{"UTF-16 read as UTF-8", wide, perByte(wide), text.ErrBytesReplaced},
		{"line appended to UTF-16", wide, wide + "b\n", text.ErrMixedEncodings},
		{"byte put into UTF-16", wide, "\xff\xfeab\x00\n\x00", text.ErrMixedEncodings},
		{"binary read as UTF-8", "\x00\x80", "\x00\ufffd!", text.ErrBytesReplaced},

		{"UTF-16 edited", wide, wide + "b\x00\n\x00", nil},
		{"binary edited", "\x00\x80", "\x00\x81\r\n", nil},
		{"Shift-JIS added", sjis, sjis + "# " + yes + "\n", nil},
		{"lines deleted", sjis, "c = 1\n", nil},
		{"comment removed", "a = 1 # " + love + "\n", "a = 1\n", nil},
		{"translated", "caf\xe9\n", "cafe\n", nil},
		{"UTF-8 with a stray byte", "é è \xff\n", "é è \xff\nà\n", nil},
		{"U+FFFD added to UTF-8", "é\n", "é\n\ufffd\n", nil},
		{"Latin-1 added to ASCII", "a\n", "a\n\xe9\n", nil},
	} {
		got, err := text.KeepBytes(tt.base, tt.result)
		if !errors.Is(err, tt.want) || err == nil && got != tt.result {
			t.Errorf("%s: got %q, %v; want %v", tt.name, got, err, tt.want)
		}
	}
}

func TestCheckBuffer(t *testing.T) {
	const base, decoded = "a = 1 # caf\xe9\nb\n", "a = 1 # café\nb\n"
	for _, tt := range []struct {
		name, current, result string
		want                  error
	}{
		{"ASCII line", decoded, "a = 1 # caf\xe9\nc\n", nil},
		{"decoded line", decoded, "a = 2 # caf\xe9\nb\n", text.ErrNotForBuffer},
		{"decoded line deleted", decoded, "b\n", text.ErrNotForBuffer},
		{"line that the editor holds as bytes", base, "a = 2 # caf\xe9\nb\n", nil},
		{"new bytes", base, base + "\xe8\n", text.ErrNotForBuffer},
	} {
		if err := text.CheckBuffer(base, tt.current, tt.result); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.name, err, tt.want)
		}
	}
}
