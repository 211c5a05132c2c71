package evidence

import "testing"

func TestTheKeysOfSCRAMAreNoCredentials(t *testing.T) {
	for besideIt, want := range map[string]int{"sha256-salt": 0, "checksum": 1} {
		install := func(value string) *State {
			return &State{Children: []*Object{NewObject(map[string]any{
				"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "scram"},
				"data": map[string]any{"sha-256-server-key": value, besideIt: value},
			})}}
		}
		baseline := Baseline{First: [2]*State{install("Zmlyc3Q="), install("c2Vjb25k")}}
		if got := baseline.Credentials(); len(got) != want {
			t.Errorf("beside the key %s the credentials are %v, want %d", besideIt, got, want)
		}
	}
}
