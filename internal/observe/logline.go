package observe

import (
	"regexp"
	"slices"
	"strings"
)

const fatalPanic = "panic: "

var (
	panicLine = regexp.MustCompile(`(?:^|[\s"])panic: |Observed a panic`)
	panicText = regexp.MustCompile(`\bpanic"?[:=] ?"?([^"]+?)(?: \[recovered.*|"|$)`)
	// numbers also matches a time stamp, in which letters join the numbers.
	numbers = regexp.MustCompile(`\d\dT\d\d:[\d:.]+Z?|\b[0-9a-fx]*\d[0-9a-fx]*\b`)

	// errorWords has a word of everything that errorLine or networkError matches, apart from the prefix of klog.
	errorWords   = []string{"error", "dial ", "unknownhost", "refused", "unreachable"}
	errorLine    = regexp.MustCompile(`\bERROR\b|level"?[:=] ?"?error|^E\d{4} `)
	networkError = regexp.MustCompile(`dial (tcp|udp)|UnknownHostException|(?i:connection refused|network is unreachable)`)
	dialled      = regexp.MustCompile(`(?:dial (?:tcp|udp)[46]?:? (?:lookup )?|UnknownHostException: )(\w[\w.-]*|\[[\da-f:.]+\])`)
	webhookError = regexp.MustCompile(`failed calling webhook|conversion webhook for`)
	// Every controller loses a race now and then, for an object or for its own Lease, and tries again. A lost Event fails no reconcile.
	harmlessError = regexp.MustCompile(`object has been modified|already exists|leaderelection|resource lock|lease lock|` +
		`leases\.coordination\.k8s\.io|(?i:(?:renew|acquire) (?:leader )?lease|leader election lost)|` +
		`Server rejected event|Unable to write event`)
	missingKind = regexp.MustCompile(`no matches for kind \\?"(\w+)\\?" in (?:version|group) \\?"([\w./-]+)`)
	errorTexts  = []*regexp.Regexp{loggedText("err(?:or)?"), loggedText("msg")}

	// A frame of a Go stack trace begins with a tab, which a structured log has escaped.
	stackFrame   = regexp.MustCompile(`(?:\t|\\t)([^\s\\"]+\.go:\d+)`)
	libraryFrame = regexp.MustCompile(`@v\d|(^|/)(vendor|runtime|k8s\.io|sigs\.k8s\.io)/|/go/src/[a-z/]+/\w+\.go|/toolchain@`)
)

func loggedText(key string) *regexp.Regexp {
	return regexp.MustCompile(`\b` + key + `"?[:=] ?"((?:[^"\\]|\\.)+)"`)
}

// panicSignature is what two reports of one panic have in common.
func panicSignature(line string) string { return numbers.ReplaceAllString(panicMessage(line), "") }

func panicMessage(line string) string {
	if match := panicText.FindStringSubmatch(line); match != nil {
		return fatalPanic + strings.TrimSpace(match[1])
	}
	return line
}

// operatorLine returns the first frame of a stack trace that is in no library, as DIR/FILE:LINE, or "".
func operatorLine(stack []string) string {
	hasPanicked := strings.HasPrefix(stack[0], fatalPanic)
	for _, match := range stackFrame.FindAllStringSubmatch(strings.Join(stack, "\n"), -1) {
		// The frames above the runtime's own are those of the code that recovered.
		hasPanicked = hasPanicked || strings.Contains(match[1], "runtime/panic.go")
		if hasPanicked && !libraryFrame.MatchString(match[1]) {
			parts := strings.Split(match[1], "/")
			return strings.Join(parts[max(0, len(parts)-2):], "/")
		}
	}
	return ""
}

func errorSignature(line string) string { return numbers.ReplaceAllString(errorMessage(line), "") }

// mayBeError saves matching errorLine and networkError, which is slow, against most lines of a log.
func mayBeError(line string) bool {
	lower := strings.ToLower(line)
	return strings.HasPrefix(line, "E") || slices.ContainsFunc(errorWords, func(word string) bool { return strings.Contains(lower, word) })
}

func isError(line string) bool {
	return errorLine.MatchString(line) && !harmlessError.MatchString(line)
}

// errorMessage picks the error out of a structured log line.
func errorMessage(line string) string {
	for _, pattern := range errorTexts {
		if match := pattern.FindStringSubmatch(line); match != nil && networkError.MatchString(match[1]) == networkError.MatchString(line) {
			return match[1]
		}
	}
	return line
}

// dialledHost returns the host that a network error names, or "".
func dialledHost(line string) string {
	if match := dialled.FindStringSubmatch(line); match != nil {
		return strings.Trim(match[1], "[]")
	}
	return ""
}
