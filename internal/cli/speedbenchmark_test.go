//go:build linux

package cli

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/daytwo-k8s/daytwo/internal/config"
)

// Each benchmark here reports ratios of times that it has taken in one run, so its figures hold on a faster machine too.

var projects = flag.String("projects", "", "more folders with a daytwo.yaml for BenchmarkFirstRelease, separated by commas")

// firstRelease is the commit that was released first.
const firstRelease = "74b9c0e"

func (r *run) seconds(status ...int) float64 {
	began := time.Now()
	_ = r.Run() // the status is checked below
	if got := r.ProcessState.ExitCode(); !slices.Contains(status, got) {
		r.t.Fatalf("got exit status %d\n%s\n%s", got, &r.stdout, &r.stderr)
	}
	return time.Since(began).Seconds()
}

func (r *run) peakMB() float64 {
	return float64(r.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// BenchmarkCacheRun compares default runs of the Cache example with one install, and with each other.
func BenchmarkCacheRun(b *testing.B) {
	sound, faulty := exampleBinary("sound"), exampleBinary("faulty")
	var install, ofSound, ofFaulty float64
	for b.Loop() {
		began := time.Now()
		installOnce(b, func() { install += time.Since(began).Seconds() })
		ofSound += daytwo(b, exampleArgs(nil, sound)...).seconds(exitClean)
		ofFaulty += daytwo(b, exampleArgs(nil, faulty)...).seconds(exitFindings)
	}
	runs := float64(b.N)
	b.ReportMetric(install/runs, "install-s")
	b.ReportMetric(ofSound/runs, "sound-s")
	b.ReportMetric(ofSound/install, "sound-installs")
	b.ReportMetric((ofFaulty-ofSound)/runs/config.Defaults().RetryPeriod.Seconds(), "faulty-extra-retry-periods")
}

// BenchmarkDatabaseRun is a default run in which every scenario has work to do.
func BenchmarkDatabaseRun(b *testing.B) {
	buildDatabase()
	for b.Loop() {
		r := testDatabase(b, "")
		plain := r.seconds(exitClean)
		b.ReportMetric(plain, "default-s")
		b.ReportMetric(r.peakMB(), "peak-MB")
		b.ReportMetric(testDatabase(b, "", "--ready", "Ready").seconds(exitClean)/plain, "ready/default")
		b.ReportMetric(testDatabase(b, "", "--jobs", "1").seconds(exitClean)/plain, "one-job/default")
	}
}

// BenchmarkTenTimesTheFields adds strings to the Cache's schema. Each string costs two installs.
func BenchmarkTenTimesTheFields(b *testing.B) {
	program, crd := exampleBinary("sound"), string(must(os.ReadFile(example+"/config/crd/caches.yaml")))
	withFields := func(n int) *run {
		wide := crd
		for i := range n {
			wide += fmt.Sprintf("                extra%d: {type: string}\n", i)
		}
		r := daytwo(b, "test", "--install", "config/default", "--sample", "config/samples/cache.yaml",
			"--only", "updates", "--fields", "all", "--", program)
		must(0, os.CopyFS(r.Dir+"/config", os.DirFS(example+"/config")))
		return r.write("config/crd/caches.yaml", wide)
	}
	for b.Loop() {
		few, many := withFields(20), withFields(200)
		b.ReportMetric(1/few.seconds(exitClean)*many.seconds(exitClean), "time-ratio")
		b.ReportMetric(many.peakMB()/few.peakMB(), "memory-ratio")
	}
}

// BenchmarkFirstRelease runs the first release and this build in turn, with the first release's scope.
func BenchmarkFirstRelease(b *testing.B) {
	previous := buildFirstRelease(b)
	subjects := map[string][]string{
		"sound": exampleArgs(nil, exampleBinary("sound"))[1:], "faulty": exampleArgs(nil, exampleBinary("faulty"))[1:],
	}
	for dir := range strings.FieldsFuncSeq(*projects, func(c rune) bool { return c == ',' }) {
		subjects[filepath.Base(dir)] = []string{must(filepath.Abs(dir))}
	}
	for name, args := range subjects {
		b.Run(name, func(b *testing.B) {
			args := append([]string{"test", "--fields", "metadata", "--only", "install,updates,restarts,neighbours", "-o", "json"}, args...)
			for b.Loop() {
				before, now := daytwo(b, args...), daytwo(b, args...)
				before.Path = previous
				took := before.seconds(exitClean, exitFindings)
				b.ReportMetric(took, "first-release-s")
				b.ReportMetric(now.seconds(exitClean, exitFindings)/took, "ratio")
				if was, is := findingsOf(b, before), findingsOf(b, now); !slices.Equal(was, is) {
					b.Errorf("the first release finds\n%s\nand this build\n%s", strings.Join(was, "\n"), strings.Join(is, "\n"))
				}
			}
		})
	}
}

// buildFirstRelease uses today's dependencies, so that both builds have one Kubernetes and share a build cache.
func buildFirstRelease(b *testing.B) string {
	dir := b.TempDir()
	build := exec.Command("sh", "-ec", `git archive "$1" | tar -x -C "$2"; cp go.mod go.sum "$2"; go -C "$2" build -mod=mod ./cmd/daytwo`,
		"sh", firstRelease, dir)
	build.Dir, build.Stderr = "../..", os.Stderr
	must(0, build.Run())
	return filepath.Join(dir, programName)
}
