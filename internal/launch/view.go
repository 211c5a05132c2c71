package launch

import (
	"bufio"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo-k8s/daytwo/internal/supervisor"
)

// This file decides which of the host's files the command sees. Outside the home folders, the command sees everything
// except a few system secrets. Inside the home folders, it sees only the paths that are listed here.

// hiddenPaths hold home folders, the sockets of Docker and D-Bus, a real pod's token, and files that only root may
// read.
var hiddenPaths = []string{
	"/home", "/root", "/Users", "/mnt/c/Users", "/run", "/var/tmp",
	"/var/lib/kubelet", "/var/lib/rancher", "/var/lib/docker", "/var/lib/cloud",
	"/etc/kubernetes", "/etc/rancher", "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private",
}

var (
	// registryLogins are the variables that move the logins for registries and chart repositories out of the home folder.
	registryLogins = []string{
		"DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "HELM_CONFIG_HOME", "HELM_REGISTRY_CONFIG", "HELM_REPOSITORY_CONFIG", "XDG_RUNTIME_DIR",
	}
	// runtimePaths are the inherited variables that name a runtime's files.
	runtimePaths = []string{
		"LD_LIBRARY_PATH", "JAVA_HOME", "CLASSPATH", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "PYENV_ROOT", "NODE_PATH", "DOTNET_ROOT",
	}
	// besideBin lists what a runtime keeps next to its bin folder. The whole parent folder is not shown, because tools
	// keep their tokens there too.
	besideBin     = []string{"lib", "lib64", "libexec", "conf", "release", "pyvenv.cfg", "opt", "Cellar"}
	scriptEndings = []string{".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".jar", ".dll"}
	classPathFlag = []string{"-cp", "-classpath", "--class-path", "-p", "--module-path"}
)

type view struct {
	// dir is the folder that the command runs in.
	dir    string
	homes  []string
	mounts []supervisor.Mount
}

// viewOf lists the mounts for a command, apart from its volumes.
func viewOf(o Options, program string) []supervisor.Mount {
	v := &view{dir: o.Dir}
	for _, home := range realHomes() {
		v.homes = append(v.homes, resolve(home))
	}
	tickets, _ := filepath.Glob("/tmp/krb5cc*")
	for _, path := range slices.Concat(hiddenPaths, v.homes, filepath.SplitList(os.Getenv("KUBECONFIG")), hostSockets(), tickets) {
		v.hide(path)
	}
	for _, variable := range registryLogins {
		v.hide(os.Getenv(variable))
	}
	for _, dir := range []string{"helm", "containers"} {
		if config := os.Getenv("XDG_CONFIG_HOME"); config != "" {
			v.hide(filepath.Join(config, dir))
		}
	}
	for _, project := range append([]string{o.Dir}, o.Projects...) {
		v.show(project)
		v.hide(filepath.Join(project, ".git")) // a CI job keeps its token there
	}
	v.showRuntimes()
	v.showProgram(program)
	// A script may start a virtual environment's Python, which is a symlink to a Python installed elsewhere.
	for _, environment := range []string{os.Getenv("VIRTUAL_ENV"), ".venv", "venv"} {
		if environment != "" {
			v.showProgram(filepath.Join(environment, "bin", "python"))
		}
	}
	v.showArguments(o.Command[1:])
	for _, path := range o.Shown {
		v.add(supervisor.Shown, path)
	}
	for _, path := range append(slices.Clone(o.Writable), os.Getenv("GOCOVERDIR")) {
		v.add(supervisor.Writable, path)
	}
	return v.mounts
}

func (v *view) hide(path string) {
	if absolute, err := filepath.Abs(path); path != "" && err == nil && resolve(absolute) != "/" {
		v.mounts = append(v.mounts, supervisor.Mount{Kind: supervisor.Hidden, Target: resolve(absolute)})
	}
}

// show skips a path that is itself hidden. Otherwise a script directly in the home folder would expose the whole home
// folder.
func (v *view) show(path string) {
	if path != "" && !slices.Contains(v.mounts, supervisor.Mount{Kind: supervisor.Hidden, Target: resolve(v.absolute(path))}) {
		v.add(supervisor.Shown, path)
	}
}

func (v *view) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(v.dir, path)
}

// add skips a path that does not exist.
func (v *view) add(kind supervisor.MountKind, path string) {
	if _, err := os.Stat(v.absolute(path)); path == "" || err != nil {
		return
	}
	path = v.absolute(path)
	for _, m := range append(linksTo(path), supervisor.Mount{Kind: kind, Source: resolve(path), Target: resolve(path)}) {
		if !slices.Contains(v.mounts, m) && m.Target != "/" {
			v.mounts = append(v.mounts, m)
		}
	}
}

// linksTo lists the symlinks that are followed to reach an existing path.
func linksTo(path string) []supervisor.Mount {
	path = filepath.Clean(path)
	if path == "/" {
		return nil
	}
	links := linksTo(filepath.Dir(path))
	here := filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	target, err := os.Readlink(here)
	if err != nil {
		return links
	} else if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(here), target)
	}
	return slices.Concat(links, []supervisor.Mount{{Kind: supervisor.Link, Target: here}}, linksTo(target))
}

func (v *view) showRuntimes() {
	env := inheritedEnv()
	for _, name := range runtimePaths {
		v.showList(env[name])
	}
	if base := env["PYTHONUSERBASE"]; base != "" {
		v.show(filepath.Join(base, "lib"))
	}
	for _, dir := range filepath.SplitList(env["PATH"]) {
		if filepath.IsAbs(dir) {
			v.showPrograms(dir)
		}
	}
}

func (v *view) showList(paths string) {
	for _, path := range filepath.SplitList(paths) {
		v.show(strings.TrimSuffix(path, "*"))
	}
}

// showPrograms shows a folder of programs, and what they need to run.
func (v *view) showPrograms(dir string) {
	v.show(dir)
	switch filepath.Base(dir) {
	case "shims": // used by pyenv, asdf, mise and similar tools
		v.show(filepath.Dir(dir))
	case "bin":
		for _, name := range besideBin {
			v.show(filepath.Join(filepath.Dir(dir), name))
		}
	}
}

// showProgram follows a program through its links and its #! line.
func (v *view) showProgram(program string) {
	for range 2 {
		program = v.absolute(program)
		if _, err := os.Stat(program); err != nil {
			return
		}
		v.show(program)
		v.showPrograms(filepath.Dir(program))
		v.showPrograms(filepath.Dir(resolve(program)))
		program = interpreterOf(program)
		if program == "" {
			return
		}
	}
}

func interpreterOf(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n') // a short file has no end of line
	rest, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(rest)
	if !isScript || len(words) == 0 {
		return ""
	}
	if found, err := FindProgram(words[len(words)-1], "/"); err == nil && filepath.Base(words[0]) == "env" {
		return found
	}
	return words[0]
}

// showArguments shows the code that a runtime is told to run. Any other file in a home folder may be a credential.
func (v *view) showArguments(arguments []string) {
	for i, argument := range arguments {
		_, err := os.Stat(v.absolute(argument))
		switch {
		case i > 0 && slices.Contains(classPathFlag, arguments[i-1]):
			v.showList(argument)
		case err != nil:
		case slices.Contains(scriptEndings, filepath.Ext(argument)):
			v.show(argument)
			v.show(filepath.Dir(argument))
		case supervisor.IsBelow(argument, os.TempDir()) &&
			!slices.ContainsFunc(v.homes, func(home string) bool { return supervisor.IsBelow(resolve(argument), home) }):
			v.show(argument) // a volume mounted at /tmp would otherwise hide the file
		}
	}
}

// resolve follows the links in as much of the path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// realHomes includes root's home folder, because the command runs as root inside the jail.
func realHomes() []string {
	homes := []string{os.Getenv("HOME")}
	for _, id := range []int{os.Getuid(), 0} {
		if account, err := user.LookupId(strconv.Itoa(id)); err == nil {
			homes = append(homes, account.HomeDir)
		}
	}
	slices.Sort(homes)
	return slices.DeleteFunc(slices.Compact(homes), func(home string) bool { return !filepath.IsAbs(home) })
}

// hostSockets lists the Unix sockets of the host's services. A network namespace does not block access to these
// sockets.
func hostSockets() []string {
	table, _ := os.ReadFile("/proc/net/unix")
	var paths []string
	for line := range strings.Lines(string(table)) {
		if start := strings.Index(line, " /"); start >= 0 {
			paths = append(paths, strings.TrimSuffix(line[start+1:], "\n"))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
