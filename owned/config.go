package owned

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// configAnnotation has the checksum of a pod template's ConfigMaps and Secrets.
const configAnnotation = ownPrefix + "config"

// generate fills in a Secret's generated keys, with the live value where there is one.
func (p *plan) generate() error {
	if len(p.Generate) > 0 && !p.is("Secret") {
		return errors.New("it sets Generate, which is only for a Secret")
	}
	for _, key := range p.Generate {
		if valueAt(p.wanted, "data", key) != nil {
			continue
		}
		value := any(base64.StdEncoding.EncodeToString([]byte(rand.Text())))
		if p.live != nil && valueAt(p.live, "data", key) != nil {
			value = valueAt(p.live, "data", key)
		}
		set(p.wanted, value, "data", key)
		set(p.fresh, value, "data", key)
	}
	return nil
}

// addChecksum annotates a workload's pod template with the content of the children that the pods refer to. The checksum
// includes the owner's UID, so that it is not a fingerprint of a Secret's data.
func (p *plan) addChecksum(all []*plan) error {
	if !p.RollsWithConfig {
		return nil
	} else if !p.isWorkload() {
		return errors.New("it sets RollsWithConfig, which is only for a Deployment, a StatefulSet or a DaemonSet")
	}
	names, content := configNames(valueAt(p.wanted, "spec", "template", "spec"), ""), map[string]any{}
	for _, other := range all {
		if other.is("ConfigMap", "Secret") && other.wanted.GetNamespace() == p.wanted.GetNamespace() &&
			slices.Contains(names, other.String()) {
			p.configs = append(p.configs, other)
			content[other.String()] = []any{valueAt(other.wanted, "data"), valueAt(other.wanted, "binaryData")}
		}
	}
	text, _ := json.Marshal(content) // it came from JSON
	path := append(slices.Clone(podAnnotations), configAnnotation)
	set(p.wanted, digest(string(p.owner)+string(text)), path...)
	set(p.fresh, valueAt(p.wanted, path...), path...)
	return nil
}

// configNames lists the ConfigMaps and Secrets that a part of a pod's spec refers to, as "KIND NAME".
func configNames(value any, field string) (names []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			names = append(names, configNames(item, field)...)
		}
	case map[string]any:
		for key, item := range value {
			name, isName := item.(string)
			switch {
			case !isName:
				names = append(names, configNames(item, key)...)
			case key == "name" && strings.HasPrefix(field, "configMap"):
				names = append(names, "ConfigMap "+name)
			case (key == "name" || key == "secretName") && strings.Contains(strings.ToLower(field), "secret") &&
				field != "imagePullSecrets":
				names = append(names, "Secret "+name)
			}
		}
	}
	return names
}
