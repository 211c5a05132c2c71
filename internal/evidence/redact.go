package evidence

import (
	"cmp"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Redact takes every known value, and the password of any URL, out of another program's text.
func (s *Secrets) Redact(text string) string {
	text = s.indexed().replace(text, false, func(string) string { return Redacted })
	return queryInURL.ReplaceAllString(userInURL.ReplaceAllString(text, "${1}${3}"+Redacted+"@"), "${1}"+Redacted)
}

var longRun = regexp.MustCompile(`[A-Za-z0-9+/_-]{20,}=*`)

// RedactQuote is Redact for a controller's output that a report or an error quotes. It also removes whatever looks
// encoded, which may be a secret in an encoding that daytwo does not know.
func (s *Secrets) RedactQuote(text string) string {
	const shortestHash = 20
	return longRun.ReplaceAllStringFunc(s.Redact(text), func(run string) string {
		// Base64 uses the same punctuation as a path or a pod's name, but has far more capitals.
		capitals := 0
		for i := range len(run) {
			if classOf(run[i]) == 'A' {
				capitals++
			}
		}
		if capitals*5 >= len(run) && LooksRandom(strings.Join(alphanumeric.FindAllString(run, -1), "")) {
			return Redacted
		}
		return alphanumeric.ReplaceAllStringFunc(run, func(word string) string {
			if len(word) >= shortestHash && LooksRandom(word) {
				return Redacted
			}
			return word
		})
	})
}

// RedactNames redacts daytwo's own text, which has names, labels and selectors. It keeps a name that merely equals an
// ordinary word in a Secret.
func (s *Secrets) RedactNames(text string) string {
	return s.ReplaceNames(text, func(string) string { return Redacted })
}

// ReplaceNames is like RedactNames, but the caller chooses the replacement for each value.
func (s *Secrets) ReplaceNames(text string, with func(value string) string) string {
	return s.indexed().replace(text, true, with)
}

// form is one way in which a value can be written.
type form struct {
	text, value string
	// inNames says that the form is replaced in daytwo's own text too.
	// inCompounds limits that to where the form is part of a longer name.
	inNames, inCompounds bool
	// isWord says that the form matches only as a whole word.
	isWord bool
}

// secretIndex indexes the forms by their first bytes, so that a text is scanned once however many values there are.
type secretIndex struct {
	exact, skeletons map[string][]form
}

const (
	indexedBytes     = 4
	shortestSkeleton = 8
)

func (s *Secrets) indexed() *secretIndex {
	if s == nil {
		return &secretIndex{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index == nil {
		s.index = &secretIndex{exact: map[string][]form{}, skeletons: map[string][]form{}}
		for value, level := range s.values {
			s.index.add(value, level, s.public)
		}
	}
	return s.index
}

func (x *secretIndex) add(value string, level secrecy, public map[string]bool) {
	const longEnough = 6
	plain, segments := isPlain(value, public), segmentsOf(value)
	// Operators store the names of their own Services, which begin with the sample's name.
	isOwnName := plain && level < credential && len(segments) > 1 && public[segments[0]]
	if public[value] || slices.Contains(stockWords, value) || isOwnName || level < credential && len(value) < 3 {
		return
	}
	isSmall := len(value) < 3 || len(value) < longEnough && strings.Trim(value, "0123456789.") == ""
	f := form{value: value, isWord: plain || len(value) < longEnough}
	f.inNames, f.inCompounds = level > private && !isSmall, plain && level == stored
	insert := func(into map[string][]form, text string) {
		f.text = text
		key := text[:min(len(text), indexedBytes)]
		into[key] = append(into[key], f)
	}
	quoted := strconv.Quote(value)
	inJSON, _ := json.Marshal(value) // a string always encodes
	inASCII := strconv.QuoteToASCII(value)
	texts := []string{
		value, quoted[1 : len(quoted)-1], inASCII[1 : len(inASCII)-1], string(inJSON[1 : len(inJSON)-1]),
		url.QueryEscape(value), url.PathEscape(value),
	}
	if number, err := strconv.ParseFloat(value, 64); err == nil && !isSmall {
		texts = append(texts, fmt.Sprint(number)) // as a template prints it
	}
	for _, text := range slices.Compact(append(texts, base64.StdEncoding.EncodeToString([]byte(value)))) {
		insert(x.exact, text)
	}
	f.isWord, f.inCompounds = false, false
	for i, text := range append([]string{value}, encodings(value)...) {
		if letters, _ := skeleton(text); len(letters) >= shortestSkeleton && (i > 0 || !plain) {
			insert(x.skeletons, letters)
		}
	}
}

// encodings returns the encoded forms of a value. It has base64 at all three offsets, since the value may begin anywhere
// in the encoded data.
func encodings(value string) []string {
	raw := []byte(value)
	all := []string{hex.EncodeToString(raw), base32.StdEncoding.EncodeToString(raw)[:len(raw)*8/5]}
	if len(raw) > 3 {
		all = append(all, fmt.Sprintf("%d", raw))
	}
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, shift), raw...))
		all = append(all, encoded[(shift*8+5)/6:(shift+len(raw))*8/6])
	}
	return all
}

var escape = regexp.MustCompile(`^(?:%(?:25)*[0-9A-Fa-f]{2}|\\+(?:u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|x[0-9A-Fa-f]{2}|[nrt])|&#?\w{2,6};)`)

// skeleton keeps a text's ASCII letters and digits, in lowercase, and returns the position of each.
// Quoting and escaping, however often, change only the other characters.
func skeleton(text string) (letters string, at []int) {
	kept := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if c := text[i]; classOf(c) != 0 {
			kept, at = append(kept, c|0x20), append(at, i)
		} else {
			i += unitAt(text, i) - 1
		}
	}
	return string(kept), at
}

// unitAt is the length of the character or the escape sequence that begins at i.
func unitAt(text string, i int) int {
	const longestEscape = 24
	if c := text[i]; c == '%' || c == '\\' || c == '&' {
		return max(1, len(escape.FindString(text[i:min(len(text), i+longestEscape)])))
	}
	_, size := utf8.DecodeRuneInString(text[i:])
	return size
}

type span struct {
	from, to int
	value    string
}

func (x *secretIndex) replace(text string, inNames bool, with func(value string) string) string {
	if len(x.exact) == 0 {
		return text
	}
	var found []span
	each := func(forms map[string][]form, in string, visit func(i int, f form)) {
		for i := range len(in) {
			for n := 1; n <= indexedBytes && i+n <= len(in); n++ {
				for _, f := range forms[in[i:i+n]] {
					if (f.inNames || !inNames) && strings.HasPrefix(in[i:], f.text) {
						visit(i, f)
					}
				}
			}
		}
	}
	each(x.exact, text, func(i int, f form) {
		before, after := byteAt(text, i-1), byteAt(text, i+len(f.text))
		if (!f.isWord || classOf(before) == 0 && classOf(after) == 0) && (!inNames || !f.inCompounds || before == '-' || after == '-') {
			found = append(found, span{i, i + len(f.text), f.value})
		}
	})
	letters, at := skeleton(text)
	each(x.skeletons, letters, func(i int, f form) {
		found = append(found, span{at[i], at[i+len(f.text)-1] + 1, f.value})
	})
	if len(found) == 0 {
		return text
	}
	// A text may be redacted twice, and a value must not match inside the earlier replacement.
	for i := 0; ; i += len(Redacted) {
		next := strings.Index(text[i:], Redacted)
		if i += next; next < 0 {
			break
		}
		found = append(found, span{i, i + len(Redacted), ""})
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Or(a.from-b.from, b.to-a.to, strings.Compare(a.value, b.value)) })
	var out strings.Builder
	done := 0
	for _, next := range found {
		if next.from >= done {
			out.WriteString(text[done:next.from] + with(next.value))
		}
		done = max(done, next.to)
	}
	return out.String() + text[done:]
}

func byteAt(text string, i int) byte {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}
