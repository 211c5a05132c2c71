package evidence

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Credential is a value in a child Secret that the controller has generated.
type Credential struct {
	Secret Ref
	Key    string
}

var (
	// renewable matches certificates and their keys, and salted hashes, which change while the password stays.
	renewableValue = regexp.MustCompile(`-----BEGIN |\$(2[aby]|apr1|[156]|argon2\w*|scrypt|pbkdf2[\w-]*)\$|SCRAM-SHA-`)
	renewableKey   = regexp.MustCompile(`(?i)\.(crt|key|pem|jks|p12|pfx)$|(key|trust)store|hash|checksum|salt`)
	// saltedKey matches the hashes of SCRAM, which are salted hashes if their Secret also has a salt.
	saltedKey = regexp.MustCompile(`(?i)(server|stored)[-_.]?key$`)
	address   = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b|:3\d{4}\b`) // an IP address, or a node port
	longWord  = regexp.MustCompile(`[A-Za-z0-9]{8,}`)
)

// Credentials lists the values of Secrets that differ between the baseline's two instances, apart from certificates.
func (b *Baseline) Credentials() (credentials []Credential) {
	for _, secret := range b.First[0].Children {
		other := b.First[1].Child(secret.Ref)
		if secret.Ref.GroupKind() != "Secret" || other == nil {
			continue
		}
		data, _ := secret.Value("data").(map[string]any)
		keys := slices.Sorted(maps.Keys(data))
		if slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(strings.ToLower(key), "salt") }) {
			keys = slices.DeleteFunc(keys, saltedKey.MatchString)
		}
		for _, key := range keys {
			c := Credential{secret.Ref, key}
			value := c.In(b.First[0])
			if value != c.In(b.First[1]) && !renewableKey.MatchString(key) && !renewableValue.MatchString(value) {
				credentials = append(credentials, c)
			}
		}
	}
	return credentials
}

// In returns the credential's value in a state, or "". It leaves out what Kubernetes assigns. Never print it.
func (c Credential) In(s *State) (value string) {
	if secret := s.Child(c.Secret); secret != nil {
		for _, leaf := range secret.Leaves() {
			if Within(leaf.Path, JoinPath("data", c.Key)) && !leaf.IsTimeStamp() {
				value += leaf.Value + "\n"
			}
		}
	}
	if s.Resource != nil {
		value = strings.ReplaceAll(value, string(s.Resource.GetUID()), "")
	}
	return address.ReplaceAllString(value, "")
}

// IsReplaced reports whether the generated part of the value differs between two states of one instance. The value may be
// an address or a file that has a password in it, and whose other parts follow the spec.
func (c Credential) IsReplaced(b *Baseline, before, after *State) bool {
	old, now := c.In(before), c.In(after)
	if old == "" || now == "" || old == now {
		return false
	}
	// A word that a baseline instance has too is not generated.
	generated := slices.DeleteFunc(longWord.FindAllString(old, -1), func(word string) bool {
		return strings.Contains(c.In(b.First[0]), word) && strings.Contains(c.In(b.First[1]), word) || len(FindTokens(word)) > 0
	})
	if len(generated) == 0 {
		return !strings.ContainsAny(strings.TrimSpace(old), " \n") && !strings.Contains(old, "://")
	}
	return !slices.ContainsFunc(generated, func(word string) bool { return strings.Contains(now, word) })
}

// HasCredential reports whether a child is a Secret with a generated value.
func (b *Baseline) HasCredential(child Ref) bool {
	return slices.ContainsFunc(b.Credentials(), func(c Credential) bool { return c.Secret == child })
}
