package cli

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// withheld is what a test was told and a report must not hold, since any of it may be a secret.
// A replay needs it, so it is kept on this machine, encrypted with a key that only the report has.
type withheld struct {
	Set       []string `json:"set,omitempty"`
	Arguments []string `json:"arguments,omitempty"`
}

func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "daytwo"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "daytwo"), err
}

// vault is the file for a key, and its cipher.
func vault(key []byte) (string, cipher.AEAD, error) {
	dir, err := stateDir()
	block, badKey := aes.NewCipher(key)
	if err := errors.Join(err, badKey); err != nil {
		return "", nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	name := sha256.Sum256(key)
	return filepath.Join(dir, "run-"+hex.EncodeToString(name[:16])), sealer, err
}

// save returns the key. The same arguments give the same key here, and the salt keeps a reader of the report from guessing them.
func (w withheld) save() (string, error) {
	dir, err := stateDir()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	salt, err := os.ReadFile(filepath.Join(dir, "salt"))
	if err != nil || len(salt) == 0 {
		salt = []byte(rand.Text())
		_ = os.WriteFile(filepath.Join(dir, "salt"), salt, 0o600) // without it, the next run merely gets another key
	}
	text, _ := json.Marshal(w) // strings always encode
	mac := hmac.New(sha256.New, salt)
	mac.Write(text)
	key := mac.Sum(nil)[:16]
	path, sealer, err := vault(key)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(key), os.WriteFile(path, sealer.Seal(nil, nil, text, nil), 0o600)
}

// openWithheld finds nothing for a report from another machine or user.
func openWithheld(key string) (w withheld, isFound bool) {
	raw, _ := hex.DecodeString(key) // a bad key has no vault
	path, sealer, err := vault(raw)
	if err != nil {
		return w, false
	}
	sealed, _ := os.ReadFile(path) // nothing cannot be opened either
	text, err := sealer.Open(nil, nil, sealed, nil)
	return w, err == nil && json.Unmarshal(text, &w) == nil
}
