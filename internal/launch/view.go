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
)

// What the command sees of the host. Outside the home folders it sees all but a few secrets of the
// system. Of the home folders it sees nothing but what is listed here.

// mount is one exception to "the host's files, under a layer that is thrown away". The deepest decides.
type mount struct {
	Kind           mountKind
	Source, Target string
}

type mountKind int

const (
	// A volume is a folder or a file of daytwo's, which the command may write.
	volume mountKind = iota
	hidden
	shown
	// A link is one that is shown because it leads to something that is shown.
	link
	writable
)

// hiddenPaths hold homes, the sockets of Docker and D-Bus, a pod's real token, and what only root may read.
var hiddenPaths = []string{
	"/home", "/root", "/Users", "/mnt/c/Users", "/run", "/var/tmp", "/var/lib/kubelet", "/var/lib/rancher", "/var/lib/docker", "/var/lib/cloud",
	"/etc/kubernetes", "/etc/rancher", "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private",
}

var (
	// runtimePaths are the inherited variables that name a runtime's files.
	runtimePaths = []string{"LD_LIBRARY_PATH", "JAVA_HOME", "CLASSPATH", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "PYENV_ROOT", "NODE_PATH", "DOTNET_ROOT"}
	// besideBin is what a runtime keeps next to its bin folder. Tools keep their tokens there too, so not all is shown.
	besideBin     = []string{"lib", "lib64", "libexec", "conf", "release", "pyvenv.cfg", "opt", "Cellar"}
	scriptEndings = []string{".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".jar", ".dll"}
	classPathFlag = []string{"-cp", "-classpath", "--class-path", "-p", "--module-path"}
)

type view struct {
	// dir is the folder that the command runs in.
	dir    string
	homes  []string
	mounts []mount
}

// viewOf lists the mounts for a command, apart from its volumes.
func viewOf(o Options, program string) []mount {
	v := &view{dir: o.Dir}
	for _, home := range realHomes() {
		v.homes = append(v.homes, resolve(home))
	}
	tickets, _ := filepath.Glob("/tmp/krb5cc*")
	for _, path := range slices.Concat(hiddenPaths, v.homes, filepath.SplitList(os.Getenv("KUBECONFIG")), hostSockets(), tickets) {
		v.hide(path)
	}
	for _, project := range append([]string{o.Dir}, o.Projects...) {
		v.show(project)
		v.hide(filepath.Join(project, ".git")) // a CI job keeps its token there
	}
	v.showRuntimes()
	v.showProgram(program)
	// A script may start the Python of a virtual environment, which is a link to a Python that lies elsewhere.
	for _, environment := range []string{os.Getenv("VIRTUAL_ENV"), ".venv", "venv"} {
		if environment != "" {
			v.showProgram(filepath.Join(environment, "bin", "python"))
		}
	}
	v.showArguments(o.Command[1:])
	for _, path := range o.Shown {
		v.add(shown, path)
	}
	for _, path := range append(slices.Clone(o.Writable), os.Getenv("GOCOVERDIR")) {
		v.add(writable, path)
	}
	return v.mounts
}

func (v *view) hide(path string) {
	if absolute, err := filepath.Abs(path); path != "" && err == nil && resolve(absolute) != "/" {
		v.mounts = append(v.mounts, mount{Kind: hidden, Target: resolve(absolute)})
	}
}

// show never shows a hidden folder as a whole, as a script in the home folder would have it.
func (v *view) show(path string) {
	if path != "" && !slices.Contains(v.mounts, mount{Kind: hidden, Target: resolve(v.absolute(path))}) {
		v.add(shown, path)
	}
}

func (v *view) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(v.dir, path)
}

// add passes over a path that does not exist.
func (v *view) add(kind mountKind, path string) {
	if _, err := os.Stat(v.absolute(path)); path == "" || err != nil {
		return
	}
	path = v.absolute(path)
	for _, m := range append(linksTo(path), mount{Kind: kind, Source: resolve(path), Target: resolve(path)}) {
		if !slices.Contains(v.mounts, m) && m.Target != "/" {
			v.mounts = append(v.mounts, m)
		}
	}
}

// linksTo lists the links on the way to a path that exists.
func linksTo(path string) []mount {
	if path = filepath.Clean(path); path == "/" {
		return nil
	}
	links, here := linksTo(filepath.Dir(path)), filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
	target, err := os.Readlink(here)
	if err != nil {
		return links
	} else if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(here), target)
	}
	return slices.Concat(links, []mount{{Kind: link, Target: here}}, linksTo(target))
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
	case "shims": // of pyenv, asdf, mise and their like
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
		if program = interpreterOf(program); program == "" {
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
		case isBelow(argument, os.TempDir()) && !slices.ContainsFunc(v.homes, func(home string) bool { return isBelow(resolve(argument), home) }):
			v.show(argument) // a volume at /tmp would cover it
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

func isBelow(path, dir string) bool {
	return strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/") && path != dir
}

// realHomes includes root's, since that is who the command believes itself to be.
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

// hostSockets lists the files through which the host's services can be reached.
// A network namespace does not cut those off.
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
