package sandbox

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestTailIsTheLongestSuffixOfWholeCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.StringOf(rapid.RuneFrom([]rune("aé世😀"))).Draw(t, "text")
		log := tail{limit: rapid.IntRange(1, 20).Draw(t, "limit")}
		for n := 0; n < len(all); {
			next := rapid.IntRange(n+1, len(all)).Draw(t, "next")
			log.add([]byte(all[n:next]))
			n = next
			whole := strings.ToValidUTF8(all[:n], "")
			if text, _ := log.text(false); !strings.HasSuffix(whole, text) || !utf8.ValidString(text) || len(log.data) > 2*log.limit {
				t.Fatalf("after %q the tail is %q", all[:n], text)
			}
		}
		want := all
		for len(want) > log.limit {
			_, size := utf8.DecodeRuneInString(want)
			want = want[size:]
		}
		if text, cut := log.text(true); text != want || cut != (want != all) {
			t.Fatalf("got %q, %v; want %q", text, cut, want)
		}
	})
}

func TestTailOfBinaryOutputStaysWithinItsLimit(t *testing.T) {
	log := tail{limit: 8}
	log.add([]byte("\xffa\xffb\xffc\xff"))
	if text, cut := log.text(true); text != "b\uFFFDc\uFFFD" || !cut {
		t.Errorf("got %q, %v", text, cut)
	}
}
