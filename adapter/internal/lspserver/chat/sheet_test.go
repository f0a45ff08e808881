package chat

import "testing"

func TestAnEditIsTheServersBeforeItIsConfirmed(t *testing.T) {
	s := sheet{drawn: "old\n"}
	next := s.revise("old\n## You\n\n", "new\n")
	s.inBuffer(next.text, "")
	if got := s.drawnNow(); got != "new\n" {
		t.Errorf("the next server would take %q for what was drawn", got)
	}
}

func TestAFileThatIsSavedElsewhereDoesNotReplaceTheDraft(t *testing.T) {
	s := sheet{text: "## You\nmine\n"}
	if got := s.revise(s.inFile("## You\ntheirs\n"), "").text; got != "## You\ntheirs\n\nmine\n\n" {
		t.Errorf("the document is %q", got)
	}
}
