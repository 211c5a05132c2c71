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

// withheld holds the inputs of a test that a report must not contain, because they may be secret. A replay needs them,
// so they are saved on this machine, encrypted with a key that only the report has.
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

// encryptedFile returns the path and the cipher that belong to a key.
func encryptedFile(key []byte) (string, cipher.AEAD, error) {
	dir, err := stateDir()
	block, badKey := aes.NewCipher(key)
	if err := errors.Join(err, badKey); err != nil {
		return "", nil, err
	}
	sealer, err := cipher.NewGCMWithRandomNonce(block)
	name := sha256.Sum256(key)
	return filepath.Join(dir, "run-"+hex.EncodeToString(name[:16])), sealer, err
}

// save returns the key. On one machine the same arguments always give the same key. The salt keeps a reader of the
// report from guessing the arguments from the key.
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
		_ = os.WriteFile(filepath.Join(dir, "salt"), salt, 0o600) // if this fails, the next run merely gets another key
	}
	text, _ := json.Marshal(w) // strings always encode
	mac := hmac.New(sha256.New, salt)
	mac.Write(text)
	key := mac.Sum(nil)[:16]
	path, sealer, err := encryptedFile(key)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(key), os.WriteFile(path, sealer.Seal(nil, nil, text, nil), 0o600)
}

// openWithheld finds nothing for a report from another machine or user.
func openWithheld(key string) (w withheld, isFound bool) {
	raw, _ := hex.DecodeString(key) // a bad key fails below
	path, sealer, err := encryptedFile(raw)
	if err != nil {
		return w, false
	}
	sealed, _ := os.ReadFile(path) // a missing file fails to decrypt below
	text, err := sealer.Open(nil, nil, sealed, nil)
	return w, err == nil && json.Unmarshal(text, &w) == nil
}
