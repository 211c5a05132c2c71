package observe

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOperatorsOwnObjectsBelongToNoInstance(t *testing.T) {
	installed := &unstructured.Unstructured{}
	installed.SetCreationTimestamp(metav1.Now())
	o := &Observer{instances: map[string]*instance{}, index: newIndex(NewIDs("daytwo-")), began: time.Now()}
	o.Open("first", "default", Role{IsAlone: true})
	child := &unstructured.Unstructured{}
	child.SetCreationTimestamp(metav1.Now())
	own, made := o.index.attribute(Key{}, installed, o.instances), o.index.attribute(Key{}, child, o.instances)
	if own != "" || made != "first" {
		t.Errorf("the operator's object belongs to %q, and the child to %q", own, made)
	}
}

func TestPeriod(t *testing.T) {
	for want, seconds := range map[time.Duration][]float64{
		20 * time.Second: {0, 0.1, 20, 20.2, 40.2},
		0:                {0, 1, 3, 7, 15, 31}, // a back-off
	} {
		var p period
		for _, s := range seconds {
			p.add(time.Unix(1, 0).Add(time.Duration(s*1000) * time.Millisecond))
		}
		if got := p.found; got != want {
			t.Errorf("requests at %v: got %s, want %s", seconds, got, want)
		}
	}
}

func TestLogLines(t *testing.T) {
	const outOfRange = "panic: runtime error: index out of range [3] with length 0"
	const nilMap = "panic: assignment to entry in nil map"
	for line, want := range map[string]string{
		`E0102 08:28:15.048562 10 event.go:359] "Server rejected event (will not retry!)" err="events is forbidden"`: "",
		nilMap + " [recovered]": nilMap,
		`ERROR	Observed a panic	{"name": "a", "panic": "assignment to entry in nil map", "stacktrace": "..."}`: nilMap,
		`{"level":"error","msg":"Reconciler error","error":"` + nilMap + ` [recovered]"}`:                      nilMap,
		outOfRange: outOfRange,
		`time="t" level=error msg="no such kind" src="a.go:1"`:         "no such kind",
		`E1225 12:00:00 c.go:1] "Reconciler error" err="no such kind"`: "no such kind",

		`ERROR	Reconciler error	{"error": "the object has been modified; try again"}`: "",
		`ERROR	Reconciler error	{"error": "the shard has no leader"}`:                 "the shard has no leader",
		`E1225 12:00:00 leaderelection.go:1] error retrieving resource lock ns/lock`:  "",
		"panic({0x3fed960?, 0x2f7c6e73f100?})":                                        "",
		`INFO	starting	{"recoverPanic": true, "errors": 0}`:                           "",
	} {
		got := ""
		if panicLine.MatchString(line) {
			got = panicMessage(line)
		} else if mayBeError(line) && isError(line) {
			got = errorMessage(line)
		}
		if got != want {
			t.Errorf("%s\nreads as %q, want %q", line, got, want)
		}
	}
}

func TestAnErrorIsTheSameAtAnyTime(t *testing.T) {
	const line = "%s\tERROR\tno TLS is configured"
	first := errorSignature(fmt.Sprintf(line, "2027-01-02T10:53:51Z"))
	for _, later := range []string{"2027-01-02T10:53:52Z", "2027-01-03T11:00:00.123Z"} {
		if got := errorSignature(fmt.Sprintf(line, later)); got != first {
			t.Errorf("at %s the signature is %q, want %q", later, got, first)
		}
	}
}

func TestStackTraceGivesTheOperatorsOwnLine(t *testing.T) {
	const frames = "goroutine 7 [running]:\nmain.recoverer()\n\t/src/op/cmd/recover.go:9 +0x1\n" +
		"panic({0x1, 0x2})\n\t/usr/local/go/src/runtime/panic.go:792 +0x1\n" +
		"lib.F()\n\t/root/go/pkg/mod/example.com/lib@v1.0.0/f.go:3 +0x1\n" +
		"main.(*R).Reconcile()\n\t/src/op/internal/controller/cache.go:42 +0x1\n"
	for _, stack := range [][]string{
		{`ERROR	Observed a panic	{"panic": "x", "stacktrace": ` + strconv.Quote(frames) + "}"},
		strings.Split("E1225 runtime.go:1] Observed a panic: x\n"+frames, "\n"),
		{"panic: x", "goroutine 7 [running]:", "main.(*R).Reconcile()", "\t/go/src/example.com/op/controller/cache.go:42 +0x1"},
	} {
		if got := operatorLine(stack); got != "controller/cache.go:42" {
			t.Errorf("got %q from %q", got, stack)
		}
	}
}

func TestIDsAreNeverUsedTwice(t *testing.T) {
	ids, seen := NewIDs("daytwo-abcd-"), map[string]bool{}
	for range 20_000 {
		id, err := ids.Next()
		if err != nil || seen[id] || ids.Find("web-"+id+"-0") != id {
			t.Fatalf("got %q and %v", id, err)
		}
		seen[id] = true
	}
	ids.used.Store(mostIDs)
	if id, err := ids.Next(); err == nil {
		t.Errorf("got %q after the last id", id)
	}
}

func TestDialledHost(t *testing.T) {
	for line, want := range map[string]string{
		"dial tcp 10.0.0.7:5432: connect: connection refused": "10.0.0.7",
		"dial tcp [::1]:4317: connect: connection refused":    "::1",
		"dial tcp: lookup db.shop.svc: no such host":          "db.shop.svc",
		"connection refused":                                  "",
	} {
		if got := dialledHost(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
