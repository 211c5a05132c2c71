package evidence

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Redacted stands in the place of a secret value.
const Redacted = "[redacted]"

// Secrets remembers secret values so that they can be taken out of any text that daytwo
// quotes. It is the second line of defence: reports hold little that could be a secret.
// The zero value is ready for use from several goroutines.
type Secrets struct {
	mu     sync.Mutex
	values map[string]secrecy
	public map[string]bool
	// index is nil once another value has been added.
	index *secretIndex
}

// secrecy says where a value must not appear.
type secrecy int

const (
	// A private value, such as a Helm value, is kept out of other programs' text. It may well be a label.
	private secrecy = iota + 1
	// A stored value is one that a Secret holds. If it is an ordinary word, a name may equal it by chance.
	stored
	// A credential is kept out of everything.
	credential
)

// stockWords are in Secrets as types, users and sample passwords, and in the names and text of
// nearly every report. Redacting such a word would garble the report and give the value away.
var stockWords = strings.Fields(`admin app cache client cluster config data database db default false kubernetes local localhost
	main master metrics name none operator password primary replica root secret selector server service system test true user web
	amqp http https kafka mariadb mongodb mysql postgres postgresql rabbitmq redis valkey`)

var (
	credentialKey = regexp.MustCompile(`(?:(?i:pass(?:word|wd|phrase)|secret|token|credential|connection.?string|` +
		`(?:api|access|private|secret|licen[cs]e|encryption|signing|master|client|ssh|auth).?key)[sS]?|` +
		`(?:^|[^a-zA-Z])(?i:pass|pwd?|pin|salt|dsn|auth)|[a-z](?:Pass|Pwd?|Pin|Salt|Dsn|DSN)|PASS)$`)
	// identifierKey names values that look random and are meant to be seen.
	identifierKey = regexp.MustCompile(`(?i)(tag|image|version|digest|sha|commit|revision|hash|checksum|name|namespace|override)$`)
	pairInText    = regexp.MustCompile(`([\w.-]+)["']?[ \t]*[:=][ \t]*("(?:[^"\\]|\\.)*"|'[^']*'|[^\s,;&"'{\[]+)`)
	userInURL     = regexp.MustCompile(`(://[^\s/:@"']*:)([^\s/"']+)@|(://)([^\s/:@"']{8,})@`)
	queryInURL    = regexp.MustCompile(`(?i)([?&][\w.-]*(?:pass|pwd|secret|token|key|sig|credential|auth)[\w.-]*=)([^\s&"']+)`)
	alphanumeric  = regexp.MustCompile(`[A-Za-z0-9]+`)
	consonants    = regexp.MustCompile(`[b-df-hj-np-tv-xz]{6}`)
	plainSegment  = regexp.MustCompile(`^([a-z]{1,12}|\d{1,5})$`)
)

// MarkPublic marks as public the words that every report shows anyway, such as the sample's name, kind and labels.
func (s *Secrets) MarkPublic(words ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.public == nil {
		s.public = map[string]bool{}
	}
	for _, word := range words {
		for _, part := range append(segmentsOf(word), word) {
			s.public[part] = true
		}
	}
	s.index = nil
}

// Add remembers a credential.
func (s *Secrets) Add(value string) { s.add(value, credential) }

// AddObject remembers the values of a Secret. A text may be rewritten before it is redacted, so AddObject also remembers
// each value as each of the rewrites leaves it.
func (s *Secrets) AddObject(content map[string]any, rewrites ...func(string) string) {
	eachEntry(content, func(key, value string) {
		s.AddStored(key, value)
		for _, rewrite := range rewrites {
			s.AddStored(key, rewrite(value))
		}
	})
}

// eachEntry visits the decoded entries of an object, if it is a Secret.
func eachEntry(content map[string]any, visit func(key, value string)) {
	if content["kind"] != "Secret" {
		return
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := content[field].(map[string]any)
		for key, value := range entries {
			text := scalarText(value)
			if raw, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(raw)
			}
			visit(key, text)
		}
	}
}

// AddStored remembers one entry of a Secret.
func (s *Secrets) AddStored(key, value string) {
	if credentialKey.MatchString(key) {
		s.add(value, credential)
	} else {
		s.add(value, stored)
	}
}

// AddUnguessable is like AddObject, but keeps only the values that are short enough for a name or a label, and too
// unusual to equal a name by chance.
func (s *Secrets) AddUnguessable(content map[string]any) {
	const longestName = 253
	eachEntry(content, func(key, value string) {
		if len(value) <= longestName && (LooksRandom(value) || credentialKey.MatchString(key) && !isPlain(value, nil)) {
			s.Add(value)
		}
	})
}

// AddValues remembers a user's Helm values. Any of them may be secret.
func (s *Secrets) AddValues(tree any) {
	eachScalar(tree, "", func(key, value string) { s.addGiven(key, value, !identifierKey.MatchString(key)) })
}

// AddDefaults remembers the passwords among a chart's own values.
func (s *Secrets) AddDefaults(tree any) {
	eachScalar(tree, "", func(key, value string) {
		if isCredential(key, value) {
			s.addGiven(key, value, true)
		}
	})
}

// addGiven never treats an ordinary word as a credential, because people use the application's name as its password.
func (s *Secrets) addGiven(key, value string, wordsCount bool) {
	switch isWord := isPlain(value, nil); {
	case !isWord && (isCredential(key, value) || LooksRandom(value) && !identifierKey.MatchString(key)):
		s.add(value, credential)
	case isCredential(key, value), len(value) >= shortestPrivate && (wordsCount || !isWord):
		s.add(value, private)
	}
}

const shortestPrivate = 6

// AddCredentials remembers the passwords that are written into a manifest.
func (s *Secrets) AddCredentials(tree any) {
	eachScalar(tree, "", func(key, value string) {
		if isCredential(key, value) {
			s.add(value, credential)
		} else {
			s.addCredentialsIn(value)
		}
	})
}

// AddArguments remembers the values among a command's arguments, apart from the names of files.
func (s *Secrets) AddArguments(arguments []string) {
	for i, argument := range arguments {
		key, value, hasValue := strings.Cut(argument, "=")
		if _, err := os.Stat(argument); err == nil || !hasValue && strings.HasPrefix(argument, "--") {
			continue
		}
		if !hasValue || strings.ContainsAny(key, " :/") {
			if key, value = "", argument; i > 0 && strings.HasPrefix(arguments[i-1], "-") && !strings.Contains(arguments[i-1], "=") {
				key = arguments[i-1]
			}
		}
		if _, err := os.Stat(value); err != nil {
			s.addGiven(key, value, false)
		}
	}
}

// isCredential takes "tlsSecret: shop-tls" for the name of a Secret, and "$(PASSWORD)" for a reference.
func isCredential(key, value string) bool {
	isName := strings.HasSuffix(strings.TrimSuffix(strings.ToLower(key), "s"), "secret") && isPlain(value, nil)
	return credentialKey.MatchString(key) && !isName && !strings.HasPrefix(value, "$(") && !strings.Contains(value, "{{")
}

// eachScalar visits every scalar with its key. A list item gets the list's key, and an environment variable's value gets
// the variable's name.
func eachScalar(tree any, key string, visit func(key, value string)) {
	switch tree := tree.(type) {
	case map[string]any:
		for name, item := range tree {
			if variable, isNamed := tree["name"].(string); isNamed && name == "value" {
				name = variable
			} else if strings.HasSuffix(strings.ToLower(key), "passwords") {
				name = key
			}
			eachScalar(item, name, visit)
		}
	case []any:
		for _, item := range tree {
			eachScalar(item, key, visit)
		}
	case bool, nil:
	default:
		visit(key, scalarText(tree))
	}
}

func scalarText(value any) string {
	if number, isFloat := value.(float64); isFloat {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// add also remembers the parts that a program may take out of a value.
func (s *Secrets) add(value string, level secrecy) {
	if !s.remember(value, level) {
		return
	}
	s.addCredentialsIn(value)
	// Logs are quoted by the line. Very short lines, such as "}", and a key with no value give nothing away.
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != strings.TrimSpace(value) && len(line) > 3 && (!strings.HasSuffix(line, ":") || LooksRandom(line)) {
			s.remember(line, map[bool]secrecy{true: level, false: private}[LooksRandom(line)])
		}
	}
	for _, run := range alphanumeric.FindAllString(value, -1) {
		if LooksRandom(run) {
			s.remember(run, level)
		}
	}
}

func (s *Secrets) addCredentialsIn(text string) {
	for _, match := range pairInText.FindAllStringSubmatch(text, -1) {
		value, err := strconv.Unquote(match[2])
		if err != nil {
			value = strings.Trim(match[2], `"'`)
		}
		if isCredential(match[1], value) {
			s.remember(value, credential)
		}
	}
	for _, pattern := range []*regexp.Regexp{userInURL, queryInURL} {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			value := match[2]
			if value == "" {
				value = match[len(match)-1]
			}
			decoded, _ := url.PathUnescape(value) // "" if it is not encoded
			s.remember(value, credential)
			s.remember(decoded, credential)
		}
	}
}

// remember reports whether the value is new, or more secret than it was known to be.
func (s *Secrets) remember(value string, level secrecy) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// daytwo's own tokens are no secret, even where a controller stores one.
	if value = strings.TrimSpace(value); value == "" || s.values[value] >= level || tokenPattern.FindString(value) == value {
		return false
	}
	if s.values == nil {
		s.values = map[string]secrecy{}
	}
	s.values[value], s.index = level, nil
	return true
}

func segmentsOf(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-._/:", r) })
}

// isPlain is true of what people choose as a name: lowercase words and small numbers.
func isPlain(value string, public map[string]bool) bool {
	return !slices.ContainsFunc(segmentsOf(value), func(segment string) bool {
		return !public[segment] && (!plainSegment.MatchString(segment) || consonants.MatchString(segment))
	})
}

// LooksRandom reports whether a text has a long run of letters and digits that no person would choose.
func LooksRandom(text string) bool {
	const shortest = 12
	return slices.ContainsFunc(alphanumeric.FindAllString(tokenPattern.ReplaceAllString(text, " "), -1), func(run string) bool {
		changes := 0
		for i := 1; i < len(run); i++ {
			// A capital before a small letter only begins a word.
			if before, now := classOf(run[i-1]), classOf(run[i]); before != now && (before != 'A' || now != 'a') {
				changes++
			}
		}
		return len(run) >= shortest && changes >= 3 && changes*5 >= len(run)
	})
}

// classOf gives 'a', 'A' or '0' for an ASCII letter or digit, and 0 for any other byte.
func classOf(c byte) byte {
	switch {
	case c >= 'a' && c <= 'z':
		return 'a'
	case c >= 'A' && c <= 'Z':
		return 'A'
	case c >= '0' && c <= '9':
		return '0'
	}
	return 0
}
