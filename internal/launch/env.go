package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	corev1 "k8s.io/api/core/v1"
)

// inherited lists the only variables that the command gets from the user's environment. They locate the runtimes and
// libraries that the container image would have provided.
var inherited = []string{
	"PATH", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "GOCOVERDIR",
	"JAVA_HOME", "CLASSPATH", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "VIRTUAL_ENV",
	"PYENV_ROOT", "PYENV_VERSION", "NODE_PATH", "DOTNET_ROOT",
}

func inheritedEnv() map[string]string {
	env := map[string]string{}
	// Python finds the packages of `pip install --user` through HOME, and the command gets a different HOME.
	if home := os.Getenv("HOME"); home != "" && runtime.GOOS == "linux" {
		env["PYTHONUSERBASE"] = filepath.Join(home, ".local")
	}
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env[name] = value
		}
	}
	return env
}

// env returns the variables that a kubelet gives the container. Only these can be referred to as $(NAME).
func (v *podValues) env(ctx context.Context) (map[string]string, error) {
	env := map[string]string{}
	for _, variable := range v.services {
		env[variable.Name] = variable.Value
	}
	for _, from := range v.container.EnvFrom {
		var data map[string][]byte
		var err error
		if ref := from.ConfigMapRef; ref != nil {
			data, err = v.configMapText(ctx, ref.Name, ref.Optional)
		} else if ref := from.SecretRef; ref != nil {
			data, err = v.secret(ctx, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, fmt.Errorf("envFrom: %w", err)
		}
		for key, value := range data {
			env[from.Prefix+key] = string(value)
		}
	}
	for _, variable := range v.container.Env {
		value, found := expand(variable.Value, env), true
		if variable.ValueFrom != nil {
			var err error
			if value, found, err = v.lookUp(ctx, variable.ValueFrom); err != nil {
				return nil, fmt.Errorf("variable %s: %w", variable.Name, err)
			}
		}
		if found {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func asList(env map[string]string) (list []string) {
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	return list
}

func (v *podValues) lookUp(ctx context.Context, from *corev1.EnvVarSource) (value string, found bool, err error) {
	read := v.configMapText
	var name, key string
	var optional *bool
	switch {
	case from.FieldRef != nil:
		return v.field(from.FieldRef.FieldPath), true, nil
	case from.ResourceFieldRef != nil:
		return v.resource(from.ResourceFieldRef), true, nil
	case from.ConfigMapKeyRef != nil:
		name, key, optional = from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Optional
	case from.SecretKeyRef != nil:
		read = v.secret
		name, key, optional = from.SecretKeyRef.Name, from.SecretKeyRef.Key, from.SecretKeyRef.Optional
	default:
		return "", false, nil // fileKeyRef is not supported
	}
	data, err := read(ctx, name, optional)
	content, found := data[key]
	if err == nil && !found && !isTrue(optional) {
		err = fmt.Errorf("%q has no key %q", name, key)
	}
	return string(content), found, err
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand follows Kubernetes: $(NAME) is replaced if NAME is set, and $$ is a $.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, set := env[match[2:len(match)-1]]; set {
			return value
		}
		return match
	})
}

func expandAll(texts []string, env map[string]string) (expanded []string) {
	for _, text := range texts {
		expanded = append(expanded, expand(text, env))
	}
	return expanded
}
