package exhibit

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	certutil "k8s.io/client-go/util/cert"

	"github.com/daytwo-k8s/daytwo/internal/evidence"
)

// StandIns replaces secret values with made-up ones of the same shape, so that an operator
// accepts them. Within one recipe a value always gets the same stand-in. No stand-in is derived from the secret.
type StandIns struct {
	secrets *evidence.Secrets
	given   map[string]string
	// numbers counts the stand-ins for numbers, so that a number that changes has a stand-in that changes.
	numbers int
}

// NewStandIns starts with no stand-in given.
func NewStandIns(secrets *evidence.Secrets) *StandIns {
	return &StandIns{secrets: secrets, given: map[string]string{}}
}

// Patch replaces the known secrets in a JSON merge patch, and keeps its nulls.
func (s *StandIns) Patch(patch map[string]any) map[string]any {
	copied := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		if fields, isMap := patch[key].(map[string]any); isMap {
			copied[s.InText(key)] = s.Patch(fields)
		} else {
			copied[s.InText(key)] = s.tree(patch[key], false)
		}
	}
	return copied
}

// passwordInURL finds a password in a URL even if the password is an ordinary word, which is too common to replace elsewhere.
var passwordInURL = regexp.MustCompile(`(://[^:/@\s]*:)([^/@\s]+)@`)

// InText replaces the known secrets in a name, a command or a field of a sample.
func (s *StandIns) InText(text string) string {
	text = passwordInURL.ReplaceAllStringFunc(text, func(credentials string) string {
		parts := passwordInURL.FindStringSubmatch(credentials)
		if strings.HasPrefix(parts[2], "$") { // a reference to a variable
			return credentials
		}
		return parts[1] + s.word(parts[2]) + "@"
	})
	return s.secrets.ReplaceNames(text, s.word)
}

// word returns a stand-in that is valid as a name, a label and a password. It keeps the length of a long value, which may be a key.
func (s *StandIns) word(value string) string {
	if s.given[value] == "" {
		standIn, filler := fmt.Sprint("standin", len(s.given)+1), "x"
		if strings.Trim(value, "0123456789") == "" {
			standIn, filler = fmt.Sprintf("1%0*d", max(0, min(len(value), 64)-1), s.numbers), "0"
			s.numbers++
		}
		s.given[value] = standIn + strings.Repeat(filler, max(0, min(len(value), 64)-len(standIn)))
	}
	return s.given[value]
}

var (
	settingLine = regexp.MustCompile(`^(\s*(?:- )?[\w.-]+\s*[:=]\s*)(.*?)(\s*)$`)
	sectionLine = regexp.MustCompile(`^\s*(\[[\w .-]+\])?\s*$`)

	certificate = sync.OnceValues(func() (cert, key []byte) {
		cert, key, _ = certutil.GenerateSelfSignedCertKey("standin.example", nil, nil) // it fails only with no source of randomness
		return cert, key
	})
)

// whole replaces all of a Secret's value, and keeps its structure. It keeps the empty lines at the end, because adding a line is how
// daytwo changes a file.
func (s *StandIns) whole(value string) string {
	body := strings.TrimRight(value, "\n")
	return strings.TrimRight(s.shapeOf(body), "\n") + value[len(body):]
}

func (s *StandIns) shapeOf(value string) string {
	var parsed any
	address, err := url.Parse(strings.TrimSpace(value))
	lines := strings.Split(value, "\n")
	isFreeText := func(line string) bool { return !settingLine.MatchString(line) && !sectionLine.MatchString(line) }
	switch {
	case value == "" || value == "true" || value == "false" || isToken(value):
		return value
	case strings.Contains(value, "PRIVATE KEY-----"):
		_, key := certificate()
		return string(key)
	case strings.Contains(value, "BEGIN CERTIFICATE-----"):
		cert, _ := certificate()
		return string(cert)
	case strings.ContainsAny(value, "{[") && json.Unmarshal([]byte(value), &parsed) == nil:
		text, _ := json.Marshal(s.tree(parsed, true)) // it came from JSON
		return string(text)
	case err == nil && address.Scheme != "" && address.Host != "":
		made := url.URL{Scheme: address.Scheme, Host: "standin.example"}
		if password, has := address.User.Password(); has {
			made.User = url.UserPassword(s.word(address.User.Username()), s.word(password))
		}
		if address.Port() != "" {
			made.Host += ":" + s.word(address.Port())
		}
		if name := strings.Trim(address.Path, "/"); name != "" {
			made.Path = "/" + s.word(name)
		}
		return made.String()
	case len(lines) > 1 && !slices.ContainsFunc(lines, isFreeText):
		for i, line := range lines {
			if parts := settingLine.FindStringSubmatch(line); parts != nil {
				lines[i] = s.InText(parts[1]) + s.whole(parts[2])
			}
		}
		return strings.Join(lines, "\n")
	}
	return s.word(value)
}

// tree copies a value. It replaces every leaf with a stand-in if isAllSecret is set, and otherwise only the known secrets.
func (s *StandIns) tree(value any, isAllSecret bool) any {
	switch value := value.(type) {
	case string:
		if isAllSecret {
			return s.whole(value)
		} else if known := s.InText(value); known != value && strings.Contains(value, "-----BEGIN ") {
			return s.whole(value)
		}
		return s.InText(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.tree(item, isAllSecret)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if value[key] != nil { // a create drops a null, and an apply rejects a null
				fields[s.InText(key)] = s.tree(value[key], isAllSecret)
			}
		}
		return fields
	case int64, float64:
		if text := fmt.Sprint(value); isAllSecret || s.InText(text) != text {
			return json.Number("1" + strings.Repeat("0", len(text)-1))
		}
	}
	return value
}

// Object gives a Secret stand-ins for all its data, and for its annotations, where tools keep a packed copy of the data.
func (s *StandIns) Object(o *evidence.Object) map[string]any {
	content := o.DeepCopy().Object
	data, annotations := map[string]any{}, o.Value("metadata", "annotations")
	isSecret := o.Ref.GroupKind() == "Secret"
	if isSecret {
		encoded, _ := content["data"].(map[string]any)
		for key, value := range encoded {
			raw, _ := base64.StdEncoding.DecodeString(fmt.Sprint(value)) // the server has accepted it
			data[key] = string(raw)
		}
		plain, _ := content["stringData"].(map[string]any)
		maps.Copy(data, plain)
		delete(content, "data")
		delete(content, "stringData")
	}
	copied := s.tree(content, false).(map[string]any)
	copied["apiVersion"], copied["kind"] = content["apiVersion"], content["kind"]
	if len(data) > 0 {
		copied["stringData"] = s.tree(data, true)
	}
	if isSecret && annotations != nil {
		copied["metadata"].(map[string]any)["annotations"] = s.tree(annotations, true)
	}
	return copied
}
