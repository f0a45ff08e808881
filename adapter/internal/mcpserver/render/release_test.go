package render

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A field that a release has had comes back from its form with the same name, place and type.
func TestReleasedFieldsAreKept(t *testing.T) {
	data, err := os.ReadFile("../../../../testdata/release/results.json")
	if err != nil {
		t.Fatal(err)
	}
	var forms struct {
		Turn       turnForm       `json:"turn"`
		Compare    compareForm    `json:"compare"`
		Changes    changesForm    `json:"changes"`
		Transcript transcriptForm `json:"transcript"`
		List       listForm       `json:"list"`
		Probe      probeForm      `json:"probe"`
		Refusal    refusal        `json:"refusal"`
	}
	decode := func(data []byte, into any) {
		if err := json.Unmarshal(data, into); err != nil {
			t.Fatal(err)
		}
	}
	var released, today any
	decode(data, &released)
	decode(data, &forms)
	decode(mustJSON(forms), &today)
	if diff := cmp.Diff(released, today); diff != "" {
		t.Errorf("(-released +today):\n%s", diff)
	}
}
