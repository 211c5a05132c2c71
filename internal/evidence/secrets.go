package evidence

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Redacted stands in the place of a secret value.
const Redacted = "[redacted]"

// Secrets remembers secret values so that they can be taken out of any text that
// daytwo quotes. The zero value is ready for use from several goroutines.
type Secrets struct {
	mu     sync.Mutex
	values map[string]bool
	public []string
	// sorted has the longest first, and is nil once another has been added.
	sorted []string
}

// AddObject remembers an object's values if it is a Secret, also as they read
// after each of the rewrites that a text may undergo before it is redacted.
func (s *Secrets) AddObject(content map[string]any, rewrites ...func(string) string) {
	if content["kind"] != "Secret" {
		return
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := content[field].(map[string]any)
		for _, value := range entries {
			text := fmt.Sprint(value)
			if raw, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(raw)
			}
			s.Add(text)
			for _, rewrite := range rewrites {
				s.Add(rewrite(text))
			}
		}
	}
}

// commonWords are in the keys and values of nearly every object.
var commonWords = []string{"app", "name", "default", "kubernetes", "true", "false"}

// Publish names words that every report shows anyway, such as the sample's kind. Operators keep them in
// Secrets as a type or a user, and to redact one would garble the report and give the value away.
func (s *Secrets) Publish(words ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.public = append(s.public, words...)
}

// Add remembers a value in the forms in which programs log one.
func (s *Secrets) Add(value string) {
	quoted := strconv.Quote(value)
	inJSON, _ := json.Marshal(value) // a string always encodes
	forms := []string{
		value, quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]), url.QueryEscape(value),
		base64.StdEncoding.EncodeToString([]byte(value)), strings.Trim(fmt.Sprintf("%d", []byte(value)), "[]"),
	}
	// Logs are quoted by the line. Very short lines, such as "}", give nothing away.
	for line := range strings.Lines(value) {
		if len(strings.TrimSpace(line)) > 3 {
			forms = append(forms, line)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(s.public, value) || slices.Contains(commonWords, value) {
		return
	}
	if s.values == nil {
		s.values = map[string]bool{}
	}
	for _, form := range forms {
		// daytwo's own tokens are no secret, even where a controller stores one.
		if form = strings.TrimSpace(form); form != "" && !s.values[form] && tokenPattern.FindString(form) != form {
			s.values[form], s.sorted = true, nil
		}
	}
}

// Redact replaces every known value in text.
func (s *Secrets) Redact(text string) string {
	s.mu.Lock()
	if s.sorted == nil {
		s.sorted = slices.SortedFunc(maps.Keys(s.values), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	}
	values := s.sorted
	s.mu.Unlock()

	const placeholder = "\x00" // so that no value can match inside an earlier replacement
	for _, value := range values {
		text = replaceValue(text, value, placeholder)
	}
	return strings.ReplaceAll(text, placeholder, Redacted)
}

// replaceValue replaces a short value only where it stands as a word: a Secret
// that holds "1" must not take every digit 1 with it.
func replaceValue(text, value, replacement string) string {
	const longEnough = 6
	if len(value) >= longEnough || !strings.Contains(text, value) {
		return strings.ReplaceAll(text, value, replacement)
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		if strings.HasPrefix(text[i:], value) && !inWord(text, i-1) && !inWord(text, i+len(value)) {
			out.WriteString(replacement)
			i += len(value)
			continue
		}
		out.WriteByte(text[i])
		i++
	}
	return out.String()
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	c := text[i]
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
