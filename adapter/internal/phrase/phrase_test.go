package phrase

import "testing"

func TestPhrases(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{Prefix("a€b", 3), "a"},
		{Prefix("a€b", 4), "a€"},
		{Prefix("a€b", 9), "a€b"},
		{Prefix("\x80\x80\x80\x80\x80\x80", 5), "\x80\x80"}, // bytes that are no character are not all given up
		{Clip("a€b", 3), "a…"},
		{Clip("a€b", 5), "a€b"},
		{Flatten(" a\r\n\tb\x1b[2J\u202ec "), "a b [2J c"},
		{Count(0, "file"), "0 files"},
		{Count(1, "file"), "1 file"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
